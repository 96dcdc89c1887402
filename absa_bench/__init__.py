"""absa-bench: a YAML spec in, a scored comparison grid out.

The names in `__init__.pyi` are the whole public API, for users and for plugins. Each is imported on first
use, which keeps the command line quick to start.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
