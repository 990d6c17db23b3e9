"""The attacks of Khazbak and Cao, "Deanonymizing Mobility Traces With Co-Location Information" (2017)."""

from tracerisk.attacks.identification.paper.attack import identify

__all__ = ["identify"]
