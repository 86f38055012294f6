"""Importing pairs, and their splits."""
