"""Results as text. A format is a module with `render` and `render_error`, and a line here."""

import importlib
from types import ModuleType

BY_FORMAT = {"text": "text", "json": "record", "markdown": "markdown", "junit": "junit", "html": "html"}
BY_EXTENSION = {".json": "json", ".md": "markdown", ".xml": "junit", ".html": "html"}


def renderer(name: str) -> ModuleType:
    return importlib.import_module(f"evalpolicy.report.{BY_FORMAT[name]}")
