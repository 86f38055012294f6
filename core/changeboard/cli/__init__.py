"""The changeboard command."""
