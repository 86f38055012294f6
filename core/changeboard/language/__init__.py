"""Words for places and changes."""
