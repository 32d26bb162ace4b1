"""The command that runs the gates of a suite file."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from evalpolicy.cli import options

if TYPE_CHECKING:
    from evalpolicy.policy.gates import Gate


def suite(
    file: Annotated[str, Argument(metavar="FILE", help="The suite file, which lists the gates.")],
    format: options.ReportFormat = "text",
    report: options.Reports = None,
    records: options.Records = None,
    as_of: options.AsOf = None,
    meta: options.Meta = None,
    dask: options.Dask = None,
) -> None:
    """Run many gates in one process, and exit with the worst one's code."""
    from evalpolicy.cli.mentions import Mentions
    from evalpolicy.cli.several_gates import run_gates
    from evalpolicy.cli.suite_files import SuiteFiles

    def load() -> list["Gate"]:
        from evalpolicy.api.provenance import meta_of_pairs
        from evalpolicy.api.suites import with_options
        from evalpolicy.policy.gates import gates_of
        from evalpolicy.policy.suites import read_suite

        gates = gates_of(read_suite(file))
        return with_options(gates, as_of=as_of, meta=meta_of_pairs(meta or []), dask=dask)

    files = SuiteFiles(report or [], records, source=file, mentions=Mentions.in_suite(file))
    run_gates(load, files, format, ranks=False)
