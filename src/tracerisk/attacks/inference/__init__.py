"""Learn places that the data does not state."""
