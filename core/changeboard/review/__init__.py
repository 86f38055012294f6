"""Verdicts, their inheritance, the queue's order and blinding."""
