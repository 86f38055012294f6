"""Changeboard builds verified change datasets from before/after images.

The command line is the supported interface. Only the names exported here are public in Python.
"""

from importlib.metadata import version

from changeboard.errors import ChangeboardError

__version__ = version("changeboard")
__all__ = ["ChangeboardError", "__version__"]
