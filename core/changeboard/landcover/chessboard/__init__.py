"""Land-cover patches and their questions."""
