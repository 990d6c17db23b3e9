"""The joint attacker: likelihood ratios against the crowd, solved for everyone together."""

from tracerisk.attacks.identification.joint.attacker import Attacker
from tracerisk.attacks.identification.joint.conventions import interpret

__all__ = ["Attacker", "interpret"]
