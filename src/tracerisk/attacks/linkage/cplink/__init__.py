"""CP-Link (Ma, Ding, Peng, Yang and Wang, IEEE TMC 2023). Equation numbers are the paper's."""

from tracerisk.attacks.linkage.cplink.linking import rank
from tracerisk.attacks.linkage.cplink.parameters import DEFAULTS, PLUS, SIMPLE, Parameters

__all__ = ["DEFAULTS", "PLUS", "SIMPLE", "Parameters", "rank"]
