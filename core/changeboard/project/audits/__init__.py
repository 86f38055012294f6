"""Blind audits and agreement."""
