"""The list that `waivers` prints, as text, JSON or CSV."""

from collections.abc import Sequence
from typing import Any

from evalpolicy.report.listings.review import passed_over_lines
from evalpolicy.report.syntax.csv import to_csv
from evalpolicy.report.syntax.json import to_json
from evalpolicy.report.syntax.terminal import table
from evalpolicy.review.folders import PolicyFiles
from evalpolicy.review.listed_waivers import ListedWaiver
from evalpolicy.words import counted

_CSV_COLUMNS = ("policy", "line", "rule", "group", "limit", "owner", "until", "days_left", "reason")


def _as_dict(listed: ListedWaiver) -> dict[str, Any]:
    waiver = listed.waiver
    return {
        "policy": listed.place.file,
        "line": listed.place.line,
        "rule": waiver.rule,
        "group": waiver.group,
        "limit": waiver.limit,
        "owner": waiver.owner,
        "until": waiver.until.isoformat(),
        "days_left": listed.days_left,
        "reason": waiver.reason,
    }


def waivers_json(waivers: Sequence[ListedWaiver]) -> str:
    """A list with an object for each waiver."""
    return to_json(list(map(_as_dict, waivers)))


def waivers_csv(waivers: Sequence[ListedWaiver]) -> str:
    """A row for each waiver."""
    rows = (_as_dict(listed) | {"group": listed.waiver.group_in_words} for listed in waivers)
    return to_csv(_CSV_COLUMNS, rows)


def _text_row(listed: ListedWaiver) -> list[str]:
    waiver = listed.waiver
    rule = waiver.rule
    if waiver.group:
        rule += f" for {waiver.group_in_words}"
    place = f"{listed.place.file}:{listed.place.line}"
    return [place, rule, waiver.owner, str(waiver.until), str(listed.days_left)]


def _tally(waivers: Sequence[ListedWaiver], files: PolicyFiles, expiring: int | None) -> str:
    policies = counted(len(files.found), "policy", "policies")
    parts = [f"{counted(len(waivers), 'waiver')} in {policies}"]
    ended = sum(listed.days_left < 0 for listed in waivers)
    if ended:
        parts.append(f"{ended:,} ended")
    if expiring is not None:
        ending = sum(listed.ends_within(expiring) for listed in waivers) - ended
        parts.append(f"{ending:,} ending within {counted(expiring, 'day')}")
    if retired := sum(found.is_retired for found in files.found):
        parts.append(f"{counted(retired, 'retired policy', 'retired policies')} left out")
    if unread := len(files.found) - len(files.policies):
        parts.append(f"{counted(unread, 'policy', 'policies')} could not be read")
    return "; ".join(parts)


def waivers_text(
    waivers: Sequence[ListedWaiver], files: PolicyFiles, *, expiring: int | None
) -> str:
    """A table for a terminal, and a tally."""
    lines = []
    if waivers:
        heading = ["policy", "rule", "owner", "until", "days left"]
        lines += table([heading, *map(_text_row, waivers)], left_aligned=4)
    return "\n".join([*lines, *passed_over_lines(files), _tally(waivers, files, expiring)])
