"""Regions with a verdict, and their retrieval."""
