"""Fit the evidence linker, and measure it with models that have not seen the task."""
