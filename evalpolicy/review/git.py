"""A repository's files as they were at a ref."""

import os
import subprocess
from contextlib import ExitStack
from typing import IO

from evalpolicy.errors import PolicyError, Problem
from evalpolicy.policy.loading import MOST_BYTES
from evalpolicy.words import quote

_FETCH = "Name a branch, tag or commit. In CI, fetch it first: a shallow clone holds only one commit."


def _git(folder: str, *arguments: str, failure: Problem | None = None) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise PolicyError(Problem(f"cannot run git: {error}", "--against needs git on the PATH.")) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise PolicyError(failure or Problem(f"git: {said}", "Run --against inside a git repository."))
    return os.fsdecode(done.stdout)


def _records(output: str) -> list[str]:
    return output.split("\0")[:-1]


class Snapshot(ExitStack):
    """One commit, read through one git process. Paths are relative to the current folder, like those on disk."""

    def __init__(self, ref: str, root: str | None = None) -> None:
        super().__init__()
        unknown = Problem(f"{quote(ref)} is not a git ref here", _FETCH)
        if ref.startswith(("-", "^")) or "\0" in ref:
            raise PolicyError(unknown)
        self.root = root or _git(".", "rev-parse", "--show-toplevel").removesuffix("\n")
        self.commit = _git(self.root, "rev-parse", "--verify", f"{ref}^{{commit}}", failure=unknown).strip()
        tree = [line.split("\t", 1) for line in _records(_git(self.root, "ls-tree", "-rz", "--full-tree", self.commit))]
        self._files = [name for _, name in tree]
        self._pinned = {name: entry.split()[2] for entry, name in tree if entry.split()[1] == "commit"}
        self._submodules: dict[str, Snapshot] = {}
        command = ["git", "cat-file", "--batch", "--follow-symlinks"]
        process = subprocess.Popen(command, cwd=self.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.enter_context(process)
        assert process.stdin and process.stdout
        self._requests: IO[bytes] = process.stdin
        self._answers: IO[bytes] = process.stdout

    def paths(self, suffixes: tuple[str, ...]) -> list[str]:
        """Files at the commit or in the work tree, with those not yet added."""
        now = _records(_git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        names = {name for name in (*self._files, *now) if name.lower().endswith(suffixes)}
        return sorted(os.path.relpath(os.path.join(self.root, name)) for name in names)

    def read(self, path: str) -> bytes:
        name = os.path.relpath(path, self.root).replace(os.sep, "/")
        if name.partition("/")[0] == "..":
            raise OSError("it lies outside the repository, so its past is unknown")
        if "\n" in name or "\0" in name:
            raise OSError("git cannot be asked for a name that holds a line break")
        for folder, commit in self._pinned.items():
            if name.startswith(f"{folder}/"):
                if folder not in self._submodules:
                    self._submodules[folder] = self.enter_context(Snapshot(commit, os.path.join(self.root, folder)))
                return self._submodules[folder].read(path)
        return self._blob(name)

    def _blob(self, name: str) -> bytes:
        self._requests.write(os.fsencode(f"{self.commit}:{name}\n"))
        self._requests.flush()
        header = self._answers.readline().split()
        if not header:
            raise PolicyError(Problem(f"git stopped while reading {name}", "Check the repository with git fsck."))
        if header[-1] == b"missing":
            raise FileNotFoundError("the ref has no such file")
        size = int(header[-1])
        content = self._answers.read(min(size, MOST_BYTES + 1))
        left = size + 1 - len(content)
        while left and (chunk := self._answers.read(min(left, MOST_BYTES))):
            left -= len(chunk)
        if header[-2] != b"blob":
            raise OSError("at the ref it is a folder, or a link that leads out of the repository or nowhere")
        return content
