"""Synthetic data, for the demo, the docs and the tests. No accuracy claim rests on it."""

from tracerisk.datasets.residents import city
from tracerisk.datasets.two_services import services

__all__ = ["city", "services"]
