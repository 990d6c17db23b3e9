"""The attacks. None of them sees a key."""
