"""The demo: synthetic scenes, put through the real pipeline."""
