"""Runs, judging and learning."""
