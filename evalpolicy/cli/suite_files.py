"""The files that a run of several gates writes. Each says `error` until it has a verdict."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from evalpolicy.addresses import is_address, without_credentials
from evalpolicy.cli import reports
from evalpolicy.cli.claimed_files import ClaimedFiles
from evalpolicy.cli.mentions import Mentions
from evalpolicy.cli.record_files import earlier_records, record_path, suite_from
from evalpolicy.cli.report_paths import (
    InputFiles,
    could_be_unlisted_input,
    refusals,
    surely_no_inputs,
)
from evalpolicy.errors import EvalPolicyError, Problem, as_failure
from evalpolicy.provenance import SuiteGate

if TYPE_CHECKING:
    from evalpolicy.api.result import Result
    from evalpolicy.api.suites import SuiteResult
    from evalpolicy.policy.gates import Gate
    from evalpolicy.suite_outcome import GateOutcome


def _folder_problem(folder: str) -> Problem | None:
    if is_address(folder):
        message = f"{without_credentials(folder)}: records cannot be written to a URL"
        return Problem(message, "Write them to a local folder, then upload that.")
    if not folder or (os.path.exists(folder) and not os.path.isdir(folder)):
        return Problem(f"--records: '{folder}' is not a folder", "Name one, such as records.")
    return None


def _shared_files(records: Sequence[str], wanted: Sequence[str]) -> Iterator[Problem]:
    """A problem for each record whose file is another's or a report's, by a link or otherwise."""
    from evalpolicy.policy.gates import name_key

    taken = {name_key(os.path.realpath(path)): path for path in wanted}
    for path in records:
        file = name_key(os.path.realpath(path))
        if file in taken:
            message = f"{path}: a gate's record would share its file with {taken[file]}"
            yield Problem(message, "Choose another path, or rename the gate.")
        taken[file] = path


def safe_before_loading(wanted: Sequence[str], folder: str | None, mentions: Mentions) -> list[str]:
    """The reports, and the earlier records, that may be set to `error` while no gate is known."""
    paths = list(wanted)
    if folder is not None and not _folder_problem(folder):
        paths += earlier_records(folder, mentions)
    return surely_no_inputs(paths, mentions.paths)


class SuiteFiles:
    """The overview's reports, and the gates' records if there is a `folder` for them."""

    def __init__(
        self, wanted: Sequence[str], folder: str | None, *, source: str, mentions: Mentions
    ) -> None:
        self._wanted = wanted
        self._folder = folder
        self._source = source
        """The suite file, or under --each the policy."""
        self._mentions = mentions
        self._files = ClaimedFiles(source, partial(safe_before_loading, wanted, folder, mentions))

    def _records(self, gates: Sequence["Gate"], problems: list[Problem]) -> list[str]:
        """The files of the gates' records. Each that may not be one adds to `problems` instead."""
        if self._folder is None:
            return []
        if problem := _folder_problem(self._folder):
            problems.append(problem)
            return []
        names = dict.fromkeys(gate.name for gate in gates)
        records = [record_path(self._folder, name) for name in names]
        problems += _shared_files(records, self._wanted)
        taken = [path for path in records if could_be_unlisted_input(path)]
        remedy = "Choose another folder, or rename the gate."
        problems += [Problem(f"{path}: the file is not a record", remedy) for path in taken]
        return [path for path in records if path not in taken]

    def claim(self, gates: Sequence["Gate"]) -> None:
        """Make every file say `error`.

        Raises EvalPolicyError if one cannot be written, or is an input of any gate.
        """
        problems: list[Problem] = []
        own = [*self._wanted, *self._records(gates, problems)]
        read = [self._source, *chain.from_iterable(gate.inputs for gate in gates)]
        inputs = InputFiles(read if own else [])
        refused = refusals(own, inputs)
        paths = [path for path in own if path not in refused]
        if any(gate.policy is None for gate in gates):
            # Such a gate may have had another name, and any other JSON file could be its parent.
            paths += safe_before_loading([], self._folder, self._mentions)
            paths = [path for path in paths if not could_be_unlisted_input(path)]
        self._files.claim(paths, [*problems, *refused.values()])

    def _with_gate(self, result: "Result", name: str) -> "Result":
        """A result whose record a later run can tell for this suite's, though the suite is broken."""
        if self._folder is None or not self._mentions.suites:
            return result
        gate = SuiteGate(name, suite_from(self._folder, self._source))
        return replace(result, provenance=replace(result.provenance, gate=gate))

    def write_record(self, gate: "GateOutcome[Result]") -> "GateOutcome[Result]":
        """Write one gate's record. A gate whose record cannot be written becomes an error."""
        path = record_path(self._folder or "", gate.name)
        if self._folder is None or path not in self._files:
            return gate
        failure = EvalPolicyError(*gate.problems)
        if gate.result is not None:
            try:
                reports.write_reports([path], self._with_gate(gate.result, gate.name))
            except Exception as error:
                failure = as_failure(error)
        if failure.problems:
            failure = reports.write_failure([path], failure)
            gate = replace(gate, result=None, problems=failure.problems)
        self._files.release(path)
        return replace(gate, record=path)

    def write_overview(self, result: "SuiteResult") -> None:
        """Write the reports."""
        reports.write_overviews([path for path in self._wanted if path in self._files], result)

    def write_failure(self, failure: EvalPolicyError) -> EvalPolicyError:
        """Put the whole run's failure in the reports, and in the records that have no verdict."""
        return self._files.write_failure(failure)
