"""The policies among some files and folders on disk."""

import os
from collections import defaultdict
from collections.abc import Sequence

from evalpolicy.errors import PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy import Policy
from evalpolicy.policy.gates import Gate, gates_of, suite_problems
from evalpolicy.policy.loading import SUFFIXES, Parents, has_policy_suffix, read_disk
from evalpolicy.policy.suites import is_a_suite_file, read_suite
from evalpolicy.review.damaged import is_a_damaged_policy
from evalpolicy.review.found import Found, looks_like_a_policy
from evalpolicy.walk import files_under
from evalpolicy.words import listing


@frozen
class LoadedSuite:
    """A suite file's gates, and what would keep them from running."""

    gates: tuple[Gate, ...]
    problems: tuple[Problem, ...]

    @staticmethod
    def at(path: str) -> "LoadedSuite":
        """That of a file, which need not be valid."""
        try:
            gates = gates_of(read_suite(path))
        except PolicyError as error:
            return LoadedSuite((), error.problems)
        return LoadedSuite(tuple(gates), tuple(suite_problems(gates)))


@frozen
class PolicyFiles:
    """What a search of some paths gave."""

    found: tuple[Found, ...]
    """Each file that was named or is meant as a policy, whether or not it loads."""
    passed_over: tuple[str, ...]
    """The files in folders that have a policy's extension and are something else."""
    folder_problems: tuple[Problem, ...]
    """Of folders that cannot be read, or hold no policy."""
    parents: Parents
    """What the policies extend, wherever it lies."""
    suites: tuple[LoadedSuite, ...]
    """The policies of their gates are among those `found`."""

    @property
    def policies(self) -> list[Policy]:
        """Those that load."""
        return [found.policy for found in self.found if found.policy]

    @property
    def problems(self) -> list[Problem]:
        """Every fault of a file or folder. A parent's is given once."""
        of_files = [problem for found in self.found for problem in found.problems]
        of_suites = [problem for suite in self.suites for problem in suite.problems]
        return list(dict.fromkeys([*of_files, *of_suites, *self.folder_problems]))


def _shortened(path: str) -> str:
    return path.removeprefix(os.curdir + os.sep)


def _candidates_in(top: str, problems: list[Problem]) -> list[str]:
    """The files in and below a folder that have a policy's extension.

    Each folder that cannot be read adds to `problems`.
    """

    def note(folder: str, error: OSError) -> None:
        message = f"{_shortened(folder)}: cannot read the folder: {error.strerror}"
        problems.append(Problem(message, "Check its permissions."))

    files = files_under(top, leaves_out=lambda name: name == ".git", on_error=note)
    return sorted(_shortened(file) for file in files if has_policy_suffix(file))


def _load(path: str, parents: Parents) -> Found:
    """A file that was named. It may be a pipe, so it is read only once."""
    return Found.load(path, "", read_disk, parents)


def _load_if_a_policy(path: str, parents: Parents) -> Found | None:
    """A file in a folder, unless it is another tool's. One that cannot be read may be a policy."""
    if os.path.exists(path) and not os.path.isfile(path):
        # To open a pipe is to wait for its writer.
        return None
    try:
        content = read_disk(path)
    except OSError:
        return _load(path, parents)
    found = Found.load(path, content.decode("utf-8-sig", errors="replace"), read_disk, parents)
    if found.policy:
        return found if looks_like_a_policy(found) else None
    return found if is_a_damaged_policy(found, content) else None


def _without_aliases(files: list[Found]) -> list[Found]:
    """One for a file that has several paths, unless `extends` finds other parents from each."""
    by_file = defaultdict(list)
    for found in files:
        by_file[found.real_paths[0]].append(found)
    distinct: dict[tuple[str, ...], Found] = {}
    for aliases in by_file.values():
        aliases.sort(key=lambda found: os.path.islink(found.path))
        # A link need not lie beside the parent that its file names.
        usable = [found for found in aliases if found.policy or not os.path.islink(found.path)]
        for found in usable or aliases[:1]:
            chain = found.real_paths if found.policy else found.real_paths[:1]
            distinct.setdefault(chain, found)
    return list(distinct.values())


def _no_policy_in(folder: str, others: Sequence[str]) -> Problem:
    message = f"no policy found in {folder}"
    if others:
        message += f", only {listing(others, most=3)}"
    remedy = f"Name a policy, or a folder with some in {listing(SUFFIXES, last='or')} files."
    return Problem(message, remedy)


def _is_a_suite(path: str, found: Found | None) -> bool:
    """Whether a file is a suite, given what loading it as a policy gave."""
    if found and found.policy:
        return False
    # A pipe can be read only once, and is taken for a policy.
    return os.path.isfile(path) and is_a_suite_file(path)


def _policies_of(suites: Sequence[LoadedSuite], parents: Parents) -> list[Found]:
    """Those that load. The others' faults are among the suites' problems."""
    paths = [gate.policy_files[0] for suite in suites for gate in suite.gates if gate.policy]
    return [_load(path, parents) for path in dict.fromkeys(paths)]


def find_policies(paths: Sequence[str]) -> PolicyFiles:
    """Each file among `paths`, and each policy in or below a folder among them.

    A suite stands for the policies of its gates.
    """
    files: list[Found] = []
    suite_paths: list[str] = []
    others: list[str] = []
    problems: list[Problem] = []
    parents: Parents = {}
    for path in dict.fromkeys(paths):
        if not os.path.isdir(path):
            named = _load(path, parents)
            if _is_a_suite(path, named):
                suite_paths.append(path)
            else:
                files.append(named)
            continue
        loaded = {file: _load_if_a_policy(file, parents) for file in _candidates_in(path, problems)}
        suites_here = [file for file, found in loaded.items() if _is_a_suite(file, found)]
        suite_paths += suites_here
        loaded = {file: found for file, found in loaded.items() if file not in suites_here}
        files += [found for found in loaded.values() if found]
        others += [file for file, found in loaded.items() if not found]
        if not suites_here and not any(loaded.values()):
            problems.append(_no_policy_in(path, list(loaded)))
    suites = tuple(map(LoadedSuite.at, dict.fromkeys(map(os.path.normpath, suite_paths))))
    files += _policies_of(suites, parents)
    taken = {found.real_paths[0] for found in files}
    by_real_path = {os.path.realpath(file): file for file in others}
    passed_over = [file for real, file in by_real_path.items() if real not in taken]
    return PolicyFiles(
        tuple(_without_aliases(files)), tuple(passed_over), tuple(problems), parents, suites
    )
