"""Users' text, kept as text on a terminal."""


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot move the cursor or recolour the screen."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)
