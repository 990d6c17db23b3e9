"""Every figure and table of both papers, redrawn with tracerisk. See docs/experiments.md."""
