"""Changeboard builds verified change datasets from before/after images. Only the names here are public."""

from importlib.metadata import version

import lazy_loader

__version__ = version("changeboard")
# __init__.pyi lists the names. They load on first use, so that a command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
