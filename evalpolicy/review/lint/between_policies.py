"""Faults that lie between policies: a shared name, a missing parent, or a gate with a date."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evalpolicy.errors import Problem
from evalpolicy.review.folders import LoadedSuite
from evalpolicy.review.found import Found
from evalpolicy.words import quote


def shared_names(files: Sequence[Found]) -> Iterator[Problem]:
    """A problem for each policy that has an earlier one's name."""
    earlier: dict[str, list[Found]] = defaultdict(list)
    for found in files:
        if found.policy is None or found.name_key is None:
            continue
        rivals = earlier[found.name_key]
        for rival in rivals:
            if rival.real_paths[0] != found.real_paths[0] and found.is_namesake_of(rival):
                message = f"the name {quote(found.policy.name or '')} is also that of {rival.path}"
                remedy = "Give each its own name, or reports would pass one off as the other."
                yield found.policy.problem(("name",), message, remedy)
                break
        # Of the files that state no name, one is enough to compare with.
        if found.states_name or not rivals:
            rivals.append(found)


def _descends_from(found: Found, ancestor: Found) -> bool:
    """Whether a policy is the ancestor or extends it.

    The ancestor's own parents must match too, since a link to it could be given others.
    """
    return found.real_paths[-len(ancestor.paths) :] == ancestor.real_paths


def missing_ancestor(files: Sequence[Found], ancestor: Found) -> Iterator[Problem]:
    """A problem for each policy that does not descend from `ancestor`."""
    for found in files:
        policy = found.policy
        if policy is None or _descends_from(found, ancestor):
            continue
        # The ancestor's own parent cannot extend it, and while incomplete can judge nothing.
        if _descends_from(ancestor, found) and not policy.complete:
            continue
        message = f"the policy does not extend {ancestor.path}"
        remedy = "Name that file under extends, here or in a parent. A copy does not count."
        yield policy.problem(("extends",), message, remedy)


def dated_gates(suites: Sequence[LoadedSuite]) -> Iterator[Problem]:
    """A problem for each gate that states `as_of`."""
    for suite in suites:
        for gate in suite.gates:
            if day := gate.options.get("as_of"):
                message = f"the gate {quote(gate.name)} is as of {day}, so its waivers never expire"
                yield Problem(message, "Remove as_of, unless it repeats a past check.", gate.place)
