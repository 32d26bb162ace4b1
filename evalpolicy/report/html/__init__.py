"""The report as one HTML file that needs nothing else. Every figure in it comes from the engine."""

import base64
import hashlib
import html
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib import resources
from typing import Any

import polars as pl

from evalpolicy import words
from evalpolicy.addresses import without_credentials
from evalpolicy.chart_data import Curves
from evalpolicy.errors import import_extra
from evalpolicy.policy import Policy
from evalpolicy.policy.keys.costs import Costs
from evalpolicy.report.charts.curves import curve_charts, named_ranges
from evalpolicy.report.charts.labels import distinct_labels
from evalpolicy.report.charts.reference import reference_chart
from evalpolicy.report.html.band_slider import BandSlider, make_band_slider
from evalpolicy.report.html.calibration import calibration_figures
from evalpolicy.report.html.classes import SHADE_LABELS, cost_table, heat_map
from evalpolicy.report.html.groups import group_tables
from evalpolicy.report.html.sign_off import ROLE_TITLES, make_sign_off
from evalpolicy.report.html.slider import Slider, make_slider
from evalpolicy.report.listings.metrics import formula_of
from evalpolicy.report.syntax.direction import RightToLeftNames
from evalpolicy.report.view.outcome import OutcomeView
from evalpolicy.report.view.rules import plural
from evalpolicy.report.view.tables import Table, abridge
from evalpolicy.result import Outcome
from evalpolicy.version import __version__


def render(outcome: Outcome, curves: Curves | None) -> str:
    """The report as a page. Without curves it has no slider, and no charts but those of groups."""
    template = _environment().get_template("report.html")
    view = OutcomeView(outcome)
    drawn = {}
    passing_ranges = []
    slider: Slider | BandSlider | None = None
    script = _asset("slider.js")
    if curves:
        drawn = curve_charts(curves, view.spelling)
        passing_ranges = named_ranges(curves)
        if curves.band:
            slider = make_band_slider(view, curves)
            script = _asset("band_slider.js")
        else:
            slider = make_slider(view, curves)
    page = template.render(
        view=view,
        outcome=outcome,
        policy=outcome.policy,
        curves=curves,
        metrics={name: view.metric_text(name, value) for name, value in outcome.metrics.items()},
        charts=drawn,
        ranges=passing_ranges,
        tables=group_tables(view),
        calibration_figures=calibration_figures(curves),
        heat=heat_map(view.classes),
        shade_labels=SHADE_LABELS,
        costs=_prices(outcome.policy),
        slider=slider,
        inputs=outcome.inputs(),
        roles=ROLE_TITLES,
        sign_off=make_sign_off(view),
        versions={"evalpolicy": __version__, "Polars": pl.__version__},
        style=_asset("report.css") + _asset("charts.css"),
        script=script,
        script_hash=_script_hash(script),
    )
    return view.right_to_left.isolate_in_html(page)


def _prices(policy: Policy) -> Table | None:
    """What each outcome costs. With two classes, that takes in an undecided row."""
    table = cost_table(policy)
    if table is None or not isinstance(policy.costs, Costs) or not policy.has_undecided:
        return table
    if policy.costs.undecided is not None:
        return table
    return replace(table, rows=[*table.rows, ["Undecided", "as much as a wrong answer"]])


def render_error(message: str, policy: Policy | str | None = None) -> str:
    """The page of a gate that could not evaluate. `policy` is a path if it did not load.

    It is made without Jinja, whose absence may be the error.
    """
    lines = [words.printable(line) for line in message.split("\n")]
    escaped = html.escape("\n".join(lines))
    name = "Policy not read"
    version = ""
    if isinstance(policy, Policy):
        name = policy.name or "Unnamed policy"
        if policy.version:
            version = f"policy version {policy.version}"
    elif policy:
        name = without_credentials(policy)
    page = _asset("error.html").format(
        style=_asset("report.css"),
        name=html.escape(words.printable(name)),
        version=html.escape(words.printable(version)),
        date=datetime.now(UTC).date(),
        message=escaped,
    )
    return RightToLeftNames([name]).isolate_in_html(page)


def styled_page(template: str, **values: Any) -> str:
    """A page from a template that takes the report's `style`."""
    page: str = _environment().get_template(template).render(style=_asset("report.css"), **values)
    return page


def embed(page: str) -> str:
    """The page in a sandboxed frame, for a notebook.

    Its styles and script reach nothing outside the frame.
    """
    style = "width: 100%; height: 720px; border: 1px solid #d5dae0; resize: vertical"
    # Without a base of its own, a link within the page would load the notebook into the frame.
    source = html.escape(page.replace("<head>", '<head><base href="about:srcdoc">', 1))
    return f'<iframe title="evalpolicy report" sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def _asset(name: str) -> str:
    path = resources.files(__package__) / "templates" / name
    return path.read_text(encoding="utf-8")


def _script_hash(script: str) -> str:
    """The hash by which the page's Content-Security-Policy allows this script and no other."""
    digest = hashlib.sha256(script.encode()).digest()
    return base64.b64encode(digest).decode()


@cache
def _environment() -> Any:
    """The Jinja environment, with the filters that the templates use."""
    jinja = import_extra("jinja2", "html", "an HTML report")
    environment = jinja.Environment(
        loader=jinja.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_control_characters,
    )
    environment.filters |= {
        "figure": words.figure,
        "exact": words.exact,
        "counted": words.counted,
        "shorten": words.shorten,
        "abridge": abridge,
        "plural": plural,
        "prose": words.one_line,
        "signs": _with_signs,
    }
    environment.globals["formula_of"] = formula_of
    environment.globals["distinct_labels"] = distinct_labels
    environment.globals["reference_chart"] = reference_chart
    return environment


def _without_control_characters(value: object) -> object:
    """A value as a template prints it.

    Escaping leaves control characters, such as those that reverse text.
    """
    # Markup, which is trusted, is a subclass of str.
    if type(value) is str:
        return words.printable(value)
    return value


def _with_signs(text: str) -> str:
    return text.replace(">=", "≥").replace("<=", "≤")
