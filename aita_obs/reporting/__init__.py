"""Tables, plots, pages and tearsheets, from DataFrames and mappings.

`text`, `pages` and `charts` are the toolkit. Each kind of result has a subpackage, with
a view that prints, plots and writes it.
"""

import lazy_loader

# The names in __init__.pyi load on first use, so a command pays only for its own page.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
