"""The questions that `diff --against`, and a record, put to git."""

import os
import subprocess
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from evalpolicy.errors import EvalPolicyError, PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy.loading import MOST_BYTES
from evalpolicy.words import quote

# Git sets these for hooks. They hold only in the folder where the hook starts, and never in a
# submodule.
_LOCATION_VARIABLES = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}
_UNSHALLOW = (
    "A shallow clone needs its history: run git fetch --unshallow, "
    "or give actions/checkout fetch-depth: 0."
)


def _environment() -> dict[str, str]:
    """The variables under which git finds a repository by its folder alone, and answers in English."""
    kept = {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}
    return kept | {"LC_ALL": "C"}


def _run(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", *arguments]
    try:
        return subprocess.run(
            command, cwd=folder, env=_environment(), capture_output=True, stdin=subprocess.DEVNULL
        )
    except OSError as error:
        raise PolicyError(
            Problem(f"cannot run git: {error}", "--against needs git on the PATH.")
        ) from None


def _output(folder: Path, *arguments: str) -> str:
    """What a git command prints. If it fails, the error holds git's own message and advice."""
    done = _run(folder, *arguments)
    if done.returncode:
        message, _, advice = done.stderr.decode(errors="replace").strip().partition("\n")
        remedy = (
            " ".join(advice.split()) or "Run --against inside the work tree of a git repository."
        )
        raise PolicyError(Problem(f"git: {message}", remedy))
    return os.fsdecode(done.stdout).removesuffix("\n")


def head_commit(folder: str) -> str | None:
    """The commit that is checked out around a folder. None where there is none, or no git."""
    try:
        return _output(Path(folder), "rev-parse", "--verify", "HEAD")
    except PolicyError:
        return None


@frozen
class Entry:
    """A file, link or submodule, as a commit or the index lists it."""

    repository: "Repository"
    path: Path
    mode: str
    object_id: str
    """The blob of a file or link, or the commit that a submodule is pinned to."""
    sparse: bool = False
    """Whether a sparse checkout may leave it out of the work tree."""

    @property
    def is_link(self) -> bool:
        """Whether it is a symbolic link."""
        return self.mode == "120000"

    @property
    def is_submodule(self) -> bool:
        """Whether it is the pin of a submodule."""
        return self.mode == "160000"

    def read(self) -> bytes:
        """A file's content, or a link's target."""
        return self.repository.read_blob(self)


class Repository(ExitStack):
    """A git repository with a work tree.

    Leaving its context ends the git processes that it started.
    """

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.root = root

    @classmethod
    def around(cls, folder: Path) -> Self:
        """The repository whose work tree holds a folder."""
        return cls(Path(_output(folder, "rev-parse", "--show-toplevel")))

    def submodule(self, entry: Entry) -> "Repository | None":
        """A submodule's own repository, or None if it is not checked out."""
        if not (entry.path / ".git").exists():
            return None
        return self.enter_context(Repository.around(entry.path))

    def commit_of(self, ref: str) -> str:
        """The commit that a ref names.

        Where it has two meanings git only warns, and prefers a tag to a branch.
        """
        remedy = (
            "Name a branch, tag or commit. In CI, fetch it first: "
            "a shallow clone holds only one commit."
        )
        unknown = Problem(f"{quote(ref)} is not a git ref here", remedy)
        if ref.startswith(("-", "^")) or "\0" in ref:
            raise PolicyError(unknown)
        done = _run(
            self.root,
            "-c",
            "core.warnAmbiguousRefs=true",
            "rev-parse",
            "--verify",
            f"{ref}^{{commit}}",
        )
        if b" is ambiguous" in done.stderr:
            remedy = (
                "Write it in full, such as refs/remotes/origin/main, "
                "refs/heads/main or refs/tags/v1."
            )
            raise PolicyError(
                Problem(
                    f"{quote(ref)} is ambiguous: more than one ref or commit has that name", remedy
                )
            )
        if done.returncode:
            raise PolicyError(unknown)
        return done.stdout.decode().strip()

    def has_commit(self, commit: str) -> bool:
        """Whether this clone holds a commit."""
        return _run(self.root, "cat-file", "-e", f"{commit}^{{commit}}").returncode == 0

    def merge_base(self, ref: str) -> str:
        """The latest commit that a ref and HEAD share."""
        tips = [self.commit_of(ref), self.commit_of("HEAD")]
        bases = _run(self.root, "merge-base", "--all", *tips).stdout.decode().split()
        if not bases:
            remedy = f"Name the branch that this one will be merged into. {_UNSHALLOW}"
            raise PolicyError(Problem(f"{quote(ref)} and HEAD have no merge base", remedy))
        if len(bases) > 1:
            remedy = f"Merge {ref} into this branch, which leaves one."
            raise PolicyError(
                Problem(f"{quote(ref)} and HEAD have {len(bases)} merge bases", remedy)
            )
        if bases[0] not in tips and self._is_cut_off(tips, bases[0]):
            message = f"this clone is too shallow to tell the merge base of {quote(ref)} and HEAD"
            raise PolicyError(Problem(message, _UNSHALLOW))
        return bases[0]

    def _is_cut_off(self, tips: list[str], base: str) -> bool:
        """Whether a shallow clone lacks history since `base`, in which the tips might share a later
        commit.
        """
        if _output(self.root, "rev-parse", "--is-shallow-repository") != "true":
            return False
        return bool(_output(self.root, "rev-list", "--max-parents=0", *tips, f"^{base}", "--"))

    def _records(self, command: str, *arguments: str) -> list[str]:
        return _output(self.root, command, "-z", *arguments).split("\0")[:-1]

    def entries_at(self, commit: str) -> list[Entry]:
        """All that a commit lists, in every folder."""
        entries = []
        for record in self._records("ls-tree", "-r", commit):
            fields, _, name = record.partition("\t")
            mode, _, object_id = fields.split()
            entries.append(Entry(self, self.root / name, mode=mode, object_id=object_id))
        return entries

    def entries_in_index(self) -> list[Entry]:
        """All that the index lists, in every folder."""
        entries = []
        for record in self._records("ls-files", "--stage", "-t"):
            fields, _, name = record.partition("\t")
            status, mode, object_id, _ = fields.split()
            entries.append(
                Entry(self, self.root / name, mode=mode, object_id=object_id, sparse=status == "S")
            )
        return entries

    def untracked(self) -> list[Path]:
        """The files that are neither added nor ignored."""
        return [
            self.root / name for name in self._records("ls-files", "--others", "--exclude-standard")
        ]

    @cached_property
    def _cat_file(self) -> subprocess.Popen[bytes]:
        command = ["git", "cat-file", "--batch"]
        pipe = subprocess.PIPE
        return self.enter_context(
            subprocess.Popen(command, cwd=self.root, env=_environment(), stdin=pipe, stdout=pipe)
        )

    def read_blob(self, entry: Entry) -> bytes:
        """An entry's content, up to one byte more than a policy may have."""
        requests = self._cat_file.stdin
        answers = self._cat_file.stdout
        assert requests and answers
        requests.write(f"{entry.object_id}\n".encode())
        requests.flush()
        header = answers.readline().split()
        if header[1:2] != [b"blob"]:
            remedy = (
                "A partial clone must be able to reach its remote. Otherwise, "
                "check the repository with git fsck."
            )
            # Not a PolicyError, which the caller would take for a fault of one policy and carry on.
            raise EvalPolicyError(
                Problem(f"git cannot read its copy of {os.path.relpath(entry.path)}", remedy)
            )
        size = int(header[2])
        content = answers.read(min(size, MOST_BYTES + 1))
        # A line break follows the content.
        left = size + 1 - len(content)
        while left and (chunk := answers.read(min(left, MOST_BYTES))):
            left -= len(chunk)
        return content
