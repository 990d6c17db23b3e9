"""The published grid methods that CP-Link is compared with."""
