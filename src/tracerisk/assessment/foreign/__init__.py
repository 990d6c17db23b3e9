"""Releases that another tool made: check the key, measure the mechanism, and undo what can be undone."""
