"""What companions give away about a cloaked or withheld location (Khazbak and Cao, section II)."""

DEFAULT_WINDOW = "30min"
DEFAULT_TOLERANCE = "200m"
