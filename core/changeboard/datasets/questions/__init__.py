"""Questions about accepted changes."""
