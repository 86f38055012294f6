"""Agreement and bounds."""
