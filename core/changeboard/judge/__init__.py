"""The gallery, Best-of-N and the judges."""
