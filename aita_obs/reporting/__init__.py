"""One document for each result, and the means to print it, plot it and save it.

`document` says what is shown. `text`, `pages` and `charts` render it for a terminal,
as HTML and with matplotlib. A result gains all three by inheriting from `Reportable`.
"""

import lazy_loader

# The names in __init__.pyi load on first use, so a command pays only for what it shows.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
