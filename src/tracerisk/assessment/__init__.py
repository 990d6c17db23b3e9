"""Audits: draw the attacker's knowledge, run the attacks, score them against the key."""
