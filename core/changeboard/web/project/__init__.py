"""The tabs of the Project page."""
