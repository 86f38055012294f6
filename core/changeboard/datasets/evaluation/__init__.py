"""Score models on a dataset of change questions."""
