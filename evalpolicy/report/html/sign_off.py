"""What a signature under the HTML report vouches for, cut to fit one printed page."""

import hashlib
from collections.abc import Sequence

from evalpolicy.frozen import frozen
from evalpolicy.policy.loading import IN_MEMORY
from evalpolicy.report.view.outcome import OutcomeView, WaiverView
from evalpolicy.result import Input, Outcome
from evalpolicy.words import counted

ROLE_TITLES = {
    "data": "Predictions",
    "labels": "Labels",
    "baseline": "Baseline",
    "tune_on": "Tuning data",
    "reference": "Reference",
}
_MOST_FILES = 8
_MOST_WAIVERS = 6


@frozen
class SignedFile:
    """A file of the policy or an input, or all those of one role."""

    role: str
    name: str
    sha256: str | None
    remark: str = ""
    """What stands in place of a hash, or what the hash is of."""


@frozen
class SignOff:
    """What the template needs for the sign-off."""

    files: list[SignedFile]
    waivers: list[WaiverView]
    """The first of those that excuse a rule which would block the release."""
    more_waivers: int


def make_sign_off(view: OutcomeView) -> SignOff:
    """The files behind a verdict, and the waivers that it rests on."""
    gates = {rule.result.id for rule in view.rules if rule.severity == "error"}
    waivers = [waiver for waiver in view.waivers if waiver.state == "used" and waiver.rule in gates]
    return SignOff(
        files=_within_a_page(_files(view.outcome)),
        waivers=waivers[:_MOST_WAIVERS],
        more_waivers=len(waivers[_MOST_WAIVERS:]),
    )


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _files(outcome: Outcome) -> list[SignedFile]:
    files = []
    for position, file in enumerate(outcome.policy.origin.files):
        role = "Policy file" if position == 0 else "Parent policy"
        name = "policy in memory" if file.path == IN_MEMORY else file.path
        files.append(SignedFile(role, name, _sha256(file.text)))
    if model := outcome.provenance.model:
        files.append(SignedFile("Model", model.path, model.sha256))
    files += map(_input, outcome.inputs())
    if record := outcome.options.threshold_record:
        files.append(SignedFile("Threshold from", record.path or "result in memory", record.sha256))
    return files


def _input(item: Input) -> SignedFile:
    role = ROLE_TITLES.get(item.role, item.role.capitalize())
    if item.path is None:
        return SignedFile(role, "data in memory", None, "No SHA-256.")
    name = "standard input" if item.path == "-" else item.path
    if item.table_id is not None:
        version = f"Delta table {item.table_id}, version {item.table_version}"
        return SignedFile(role, name, None, version)
    if item.sha256 is None:
        return SignedFile(role, name, None, "No SHA-256: it changed before this report was made.")
    return SignedFile(role, name, item.sha256)


def _within_a_page(files: list[SignedFile]) -> list[SignedFile]:
    """All of a few files, or else one entry for each role."""
    if len(files) <= _MOST_FILES:
        return files
    by_role: dict[str, list[SignedFile]] = {}
    for file in files:
        by_role.setdefault(file.role, []).append(file)
    return [_as_one(of_role) for of_role in by_role.values()]


def _as_one(files: Sequence[SignedFile]) -> SignedFile:
    first = files[0]
    if len(files) == 1:
        return first
    name = counted(len(files), "file")
    hashes = sorted(file.sha256 for file in files if file.sha256)
    if len(hashes) < len(files):
        return SignedFile(first.role, name, None, "Not all have a SHA-256: see Provenance.")
    lines = "".join(f"{sha256}\n" for sha256 in hashes)
    return SignedFile(first.role, name, _sha256(lines), "(of their hashes, sorted, one a line)")
