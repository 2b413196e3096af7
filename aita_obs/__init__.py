"""Does this anomaly score make money after costs, without seeing the future?"""

import lazy_loader

__version__ = "0.2.0"

# Names load on first use, so that `aita-obs --help` imports nothing heavy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
