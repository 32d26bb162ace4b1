"""How a repository's suites differ from the merge base. A gate that is gone checks nothing."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from evalpolicy.addresses import without_credentials
from evalpolicy.errors import PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy.gates import name_key, name_of_policy
from evalpolicy.policy.suites import GateEntry, read_suite
from evalpolicy.review.changes import Change, Comparison, Side
from evalpolicy.review.repository.pairs import Pair
from evalpolicy.review.repository.trees import Tree, Trees
from evalpolicy.words import exact, quote


@frozen
class FoundSuite:
    """A suite file on one side of a change. Each of its gates has a name."""

    path: str
    gates: tuple[GateEntry, ...] = ()
    problems: tuple[Problem, ...] = ()

    @staticmethod
    def load(path: str, tree: Tree) -> "FoundSuite":
        """The suite at a path, or the problems that loading it gave."""
        try:
            suite = read_suite(path, tree.read)
        except PolicyError as error:
            return FoundSuite(path, problems=error.problems)
        gates = [
            gate.model_copy(update={"name": gate.name or name_of_policy(gate.policy, tree.read)})
            for gate in suite.gates
        ]
        return FoundSuite(path, tuple(gates))


@frozen
class SuitePair:
    """One suite before and after a change. A side is None where the file does not exist."""

    old: FoundSuite | None
    new: FoundSuite | None

    @property
    def sides(self) -> list[FoundSuite]:
        """The sides that exist, the old one first."""
        return [side for side in (self.old, self.new) if side]

    @property
    def paths(self) -> list[str]:
        """The suite's file and the policies of its gates, on both sides."""
        policies = [gate.policy for side in self.sides for gate in side.gates]
        return [*(side.path for side in self.sides), *policies]


def _names(suite: FoundSuite) -> set[str]:
    return {name_key(str(gate.name)) for gate in suite.gates}


def with_moves(pairs: Sequence[SuitePair]) -> list[SuitePair]:
    """The pairs, with each deleted suite joined to the added one that has most of its gates."""
    added = [pair.new for pair in pairs if pair.new and not pair.old]
    joined = [pair for pair in pairs if pair.old and pair.new]
    for old in [pair.old for pair in pairs if pair.old and not pair.new]:
        shared = [len(_names(old) & _names(new)) for new in added]
        if any(shared):
            joined.append(SuitePair(old, added.pop(shared.index(max(shared)))))
        else:
            joined.append(SuitePair(old, None))
    return joined + [SuitePair(None, new) for new in added]


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return exact(value)
    if isinstance(value, tuple):
        return ", ".join(map(without_credentials, value))
    return without_credentials(str(value or "none"))


def _contents(gate: GateEntry) -> str:
    """What a reviewer must see of a gate that has no past."""
    options = [f"{key}: {_shown(value)}" for key, value in gate.options.items() if key != "meta"]
    return "; ".join([f"the gate {quote(str(gate.name))} has the policy {gate.policy}", *options])


def _dated(gate: GateEntry) -> Change:
    summary = f"the gate {quote(str(gate.name))} judges waivers as of {gate.as_of}, and not today"
    return Change("looser", summary)


def _option_changes(old: GateEntry, new: GateEntry) -> Iterator[Change]:
    """No data is read, so other files or another threshold are only `changed`."""
    gate = f"the gate {quote(str(new.name))}"
    if new.as_of and new.as_of != old.as_of:
        yield _dated(new)
    elif old.as_of and not new.as_of:
        yield Change("stricter", f"{gate} judges waivers as of today, and not {old.as_of}")
    if old.name != new.name:
        yield Change("changed", f"{gate} was called {quote(str(old.name))}")
    if old.meta != new.meta:
        yield Change("same", f"{gate} records other facts under meta")
    for key in dict.fromkeys([*old.options, *new.options]):
        before = old.options.get(key)
        after = new.options.get(key)
        if before != after and key not in ("as_of", "meta"):
            yield Change("changed", f"{gate}: {key}: {_shown(before)} became {_shown(after)}")


class SuiteReviewer:
    """Compares suites, given what became of the policies that are under review."""

    def __init__(self, policies: Sequence[Pair], trees: Trees) -> None:
        self._trees = trees
        self._pairs = {trees.old.real_path(pair.old.path): pair for pair in policies if pair.old}

    def _is_retired(self, gate: GateEntry) -> bool:
        """Whether an old gate's policy was retired before, or is by a change that `diff` lists."""
        pair = self._pairs.get(self._trees.old.real_path(gate.policy))
        return pair is not None and any(found.is_retired for found in pair.sides)

    def _have_one_policy(self, old: GateEntry, new: GateEntry) -> bool:
        """Whether `diff` compares the old gate's policy with the new gate's. It may have moved."""
        if old.policy == new.policy:
            return True
        pair = self._pairs.get(self._trees.old.real_path(old.policy))
        if pair is None or pair.new is None:
            return False
        # A link to the same file can be given other parents.
        return pair.new.path == new.policy

    def _successors(
        self, old: Sequence[GateEntry], new: Sequence[GateEntry]
    ) -> tuple[list[GateEntry | None], list[GateEntry]]:
        """What each old gate became, and the gates that are new."""

        def same_name(before: GateEntry, after: GateEntry) -> bool:
            return before.name == after.name

        def same_check(before: GateEntry, after: GateEntry) -> bool:
            return before.data == after.data and self._have_one_policy(before, after)

        successors: list[GateEntry | None] = [None] * len(old)
        left = list(new)
        for matches in (same_name, same_check):
            for index, before in enumerate(old):
                if successors[index] is not None:
                    continue
                successor = next((after for after in left if matches(before, after)), None)
                if successor is not None:
                    successors[index] = successor
                    left.remove(successor)
        return successors, left

    def _gate_changes(self, old: GateEntry, new: GateEntry | None) -> Iterator[Change]:
        gate = f"the gate {quote(str(old.name))}"
        if new is None:
            if self._is_retired(old):
                yield Change("same", f"{gate} was removed, as its policy is retired")
            else:
                yield Change("looser", f"{gate} was removed")
            return
        if not self._have_one_policy(old, new):
            summary = f"{gate} has the policy {new.policy} in place of {old.policy}"
            if self._is_retired(old):
                yield Change("new", f"{summary}, which is retired")
            else:
                yield Change("looser", summary)
        elif PurePath(old.policy).parent != PurePath(new.policy).parent:
            # Other people may own the new place.
            yield Change("changed", f"{gate}: its policy moved from {old.policy} to {new.policy}")
        yield from _option_changes(old, new)

    def _changes(self, old: FoundSuite | None, new: FoundSuite | None) -> Iterator[Change]:
        if new and new.problems:
            yield Change("looser", f"the suite cannot be read: {new.problems[0].message}")
            return
        if old and old.problems:
            yield Change("changed", f"the old suite cannot be read: {old.problems[0].message}")
        if old and new and old.path != new.path:
            yield Change("changed", f"the file moved from {old.path}")
        before = old.gates if old else ()
        successors, added = self._successors(before, new.gates if new else ())
        for gate, successor in zip(before, successors, strict=True):
            yield from self._gate_changes(gate, successor)
        for gate in added:
            yield Change("new", _contents(gate))
            if gate.as_of:
                yield _dated(gate)

    def compare(self, pair: SuitePair) -> Comparison:
        """One suite's changes. It has none if only its comments or its order differ."""
        return Comparison(
            old=Side(pair.old.path, name=None, version=None) if pair.old else None,
            new=Side(pair.new.path, name=None, version=None) if pair.new else None,
            changes=tuple(self._changes(pair.old, pair.new)),
            is_suite=True,
        )
