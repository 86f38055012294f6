"""Checkmate: from a map to a summary, and from there to an answer with its cells."""
