"""The colours, dashes and markers that all charts share. The legends' keys in the CSS repeat them.

Shape or dash repeats whatever colour says, for grey printers too.
"""

from evalpolicy.report.charts.vega import Spec

# Okabe and Ito's colours, and a grey.
BLUE = "#0072b2"
ORANGE = "#e69f00"
VERMILION = "#d55e00"
SKY = "#56b4e9"
GREEN = "#009e73"
PURPLE = "#cc79a7"
GREY = "#6b7280"

DASHED = [6, 3]
DOTTED = [2, 3]

STATUS_STYLES: dict[str, Spec] = {
    "pass": {"shape": "circle", "color": BLUE},
    "shown": {"shape": "circle", "color": BLUE},
    "fail": {"shape": "square", "color": VERMILION},
    "inconclusive": {"shape": "diamond", "color": ORANGE},
    "waived": {"shape": "triangle-up", "color": ORANGE},
    "skipped": {"shape": "cross", "color": GREY},
}
