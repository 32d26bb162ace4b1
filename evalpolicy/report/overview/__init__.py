"""Reports of several gates: a line for each, then the details of those that did not pass.

`view.py` holds the words and the order, and each format's module has a `render`.
"""

import importlib
from types import ModuleType


def renderer(name: str) -> ModuleType:
    """The module that writes a format. It is imported only when asked for."""
    return importlib.import_module(f"{__name__}.{name}")
