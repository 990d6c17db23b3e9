"""The joint attacker: likelihood ratios against the crowd, solved for everyone together."""

from tracerisk.attacks.identification.joint.attacker import Attacker

__all__ = ["Attacker"]
