"""Exact-match attacks."""
