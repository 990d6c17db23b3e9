"""The evidence linker: likelihood ratios against the crowd, weighed by a small fitted network."""

from tracerisk.attacks.linkage.evidence.linker import Links, rank

__all__ = ["Links", "rank"]
