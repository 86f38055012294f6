"""Project, and the services that join the store to the science."""
