"""Turn news into a stock factor for alphalens and Backtrader."""

import lazy_loader

import wordfactor.threads  # noqa: F401 (it must be watching before any process forks)

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so importing the package pulls in no heavy library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
