"""Reports of an outcome.

`view/` holds the words and the order that the formats for people share, and each format's module
lays them out with the help of `syntax/`. The JSON record, in `record.py`, is for programs and does
not use the view.

A format is a module with `render` and `render_error`, and a line here.
"""

import importlib
from types import ModuleType

BY_FORMAT = {
    "text": "text",
    "json": "record",
    "markdown": "markdown",
    "junit": "junit",
    "html": "html",
}
BY_EXTENSION = {".json": "json", ".md": "markdown", ".xml": "junit", ".html": "html"}


def renderer(name: str) -> ModuleType:
    """The module that writes a format. It is imported only when asked for."""
    return importlib.import_module(f"evalpolicy.report.{BY_FORMAT[name]}")
