"""Match the accounts of two data sets."""
