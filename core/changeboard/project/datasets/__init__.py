"""Questions, exports and evaluations."""
