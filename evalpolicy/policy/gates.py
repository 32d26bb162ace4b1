"""Gates that are ready to run: each has a name of its own, and its policy has been read."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import PurePath
from typing import Any

from evalpolicy.addresses import without_credentials
from evalpolicy.errors import Place, PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy.files.validation import validate
from evalpolicy.policy.loading import Reader, noting_paths, read_disk, read_policy, read_text
from evalpolicy.policy.model import Policy
from evalpolicy.policy.origin import PolicyFile
from evalpolicy.policy.suites import FILE_OPTIONS, THRESHOLD_OPTIONS, Suite
from evalpolicy.words import quote


@frozen
class Gate:
    """One check that is yet to run."""

    name: str
    policy: Policy | None
    """None if it did not load, for the reasons in `problems`."""
    options: Mapping[str, Any]
    """The data and the other keywords of `check`."""
    policy_files: tuple[str, ...]
    """The policy's file and its parents, as far as they are known."""
    problems: tuple[Problem, ...] = ()
    place: Place | None = None

    @property
    def inputs(self) -> list[str]:
        """Every file and folder that it reads."""
        paths = list(self.policy_files)
        for key in (*FILE_OPTIONS, *THRESHOLD_OPTIONS, "model"):
            paths += _paths_in(self.options.get(key))
        return paths


def _paths_in(value: Any) -> list[str]:
    """The paths of an option's value. A number or a table has none."""
    items = value if isinstance(value, list | tuple) else [value]
    return [os.fsdecode(item) for item in items if isinstance(item, str | os.PathLike)]


def name_key(name: str) -> str:
    """The form in which names are compared. Some file systems ignore case too."""
    return unicodedata.normalize("NFKC", name).casefold()


def name_of_policy(path: str, read: Reader = read_disk) -> str:
    """The name of a policy that need not load, as far as it can be told."""
    with suppress(PolicyError):
        sound_part, _, _ = validate(PolicyFile(path, read_text(path, read)))
        if sound_part.name:
            return sound_part.name
    return PurePath(path).stem


def _gate_of_policy(path: str) -> Gate:
    """A gate with no options yet, named after its policy."""
    files: list[str] = []
    try:
        policy = read_policy(path, noting_paths(read_disk, files))
    except PolicyError as error:
        return Gate(name_of_policy(path), None, {}, tuple(files), error.problems)
    return Gate(str(policy.name), policy, {}, tuple(files))


def gates_of(suite: Suite) -> list[Gate]:
    """A suite's gates. A policy that does not load is a problem of its own gates only."""
    gate_of_policy = cache(_gate_of_policy)
    gates = []
    for index, entry in enumerate(suite.gates):
        gate = gate_of_policy(entry.policy)
        place = suite.place(index, "policy")
        problems = tuple(replace(each, place=each.place or place) for each in gate.problems)
        gate = replace(gate, options=entry.options, problems=problems, place=suite.place(index))
        gates.append(replace(gate, name=entry.name or gate.name))

    # The name of a policy that did not load is a guess, and must not stop the other gates.
    uses = Counter(name_key(gate.name) for gate in gates)
    for index, (gate, entry) in enumerate(zip(gates, suite.gates, strict=True)):
        if gate.policy is None and entry.name is None and uses[name_key(gate.name)] > 1:
            gates[index] = replace(gate, name=f"{gate.name} (gate {index + 1})")
    return gates


def gates_for_each(policy: Policy, data: Any, options: Mapping[str, Any]) -> list[Gate]:
    """A gate for each path in a list, or for each value of a mapping from names to data."""
    if isinstance(data, Mapping):
        named = [(str(name), rows) for name, rows in data.items()]
    elif isinstance(data, list | tuple) and len(_paths_in(data)) == len(data):
        named = [(without_credentials(path), path) for path in _paths_in(data)]
    else:
        remedy = "Give a list of paths, or a dict from each candidate's name to its data."
        raise PolicyError(Problem("the candidates have no names", remedy))
    if not named:
        raise PolicyError(Problem("there are no candidates", "Name at least one."))
    if options.get("model") is not None and len(named) > 1:
        remedy = "Write a suite, in which each gate names its own."
        raise PolicyError(Problem("--model cannot be the model of several candidates", remedy))
    files = tuple(file.path for file in policy.origin.files)
    return [Gate(name, policy, {**options, "data": rows}, files) for name, rows in named]


def _repeated_names(gates: Sequence[Gate]) -> Iterator[Problem]:
    first_with: dict[str, Gate] = {}
    for gate in gates:
        first = first_with.setdefault(name_key(gate.name), gate)
        if first is gate:
            continue
        remedy = "Name each candidate once. Case does not count."
        if first.place:
            remedy = (
                f"The other is on line {first.place.line}. Give each its own, as in: "
                "name: fraud-eu. Case does not count."
            )
        yield Problem(f"two gates have the name {quote(gate.name)}", remedy, gate.place)


def _shared_pipes(gates: Sequence[Gate]) -> Iterator[Problem]:
    readers = Counter(path for gate in gates for path in set(gate.inputs) - set(gate.policy_files))
    for path, count in readers.items():
        is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
        if count > 1 and (path == "-" or is_special):
            yield Problem(f"{path}: several gates cannot read one pipe", "Save it to a file.")


def conflicts(gates: Sequence[Gate]) -> list[Problem]:
    """Why some gates cannot run together."""
    return [*_repeated_names(gates), *_shared_pipes(gates)]


def suite_problems(gates: Sequence[Gate]) -> list[Problem]:
    """What would keep a suite's gates from running, as far as can be told with no data."""
    problems = [problem for gate in gates for problem in gate.problems]
    for gate in gates:
        if gate.policy and gate.policy.retired:
            message = f"the policy of the gate {quote(gate.name)} is retired"
            problems.append(Problem(message, "Remove the gate, or name the successor.", gate.place))
    return [*problems, *conflicts(gates)]
