"""Protection mechanisms, and what they cost in utility."""
