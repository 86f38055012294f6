"""Rasters, pairs of files, footprints and crops."""
