"""Each run pays for what it imports, so a simple one leaves out what it does not use."""

import subprocess
import sys

from support.examples import files


def imported_by(*arguments):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
        "from evalpolicy.cli import main; main()"
    )
    command = [sys.executable, "-c", program, *arguments]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_help_needs_no_arrays():
    imported = imported_by("--help")
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "polars"})


def test_a_simple_check_leaves_out_the_other_features():
    imported = imported_by("check", *files("cancer-screening"))
    assert "evalpolicy.engine.evaluator" in imported
    unused = [
        "analysis.curves",
        "api.stored_records",
        "chart_data",
        "cli.commands.diff",
        "engine.calibration_slope",
        "engine.certified.certification",
        "engine.classes.evaluator",
        "engine.reference",
        "engine.rules.bounds",
        "io.class_cells.scores",
        "io.formats.arrow",
        "io.formats.json",
        "io.formats.zips",
        "io.joining.join",
        "io.sources.buckets",
        "io.sources.decompressors",
        "report.record",
        "report.view.classes",
        "policy.inheritance.merging",
        "review",
        "verdict.advice",
        "verdict.band",
        "verdict.group_search",
        "verdict.recorded",
    ]
    assert imported.isdisjoint({"scipy", "jinja2", *(f"evalpolicy.{name}" for name in unused)})
