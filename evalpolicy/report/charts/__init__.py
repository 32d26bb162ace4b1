"""The charts of the HTML pages, each drawn as an SVG image through `vega.py`."""
