"""The project's gallery."""
