"""Accounts, cards, votes and edits."""
