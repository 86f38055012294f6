"""Project, and the services that join the store to the science."""

import lazy_loader

# __init__.pyi lists what the commands call. It loads on first use, so that --help is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
