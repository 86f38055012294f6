"""Detectors, the regions that they propose, and screening."""
