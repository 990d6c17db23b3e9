"""Files and frames to Traces, and back."""
