"""The files that could be records, among some files and folders."""

import os
from collections.abc import Iterable

from evalpolicy.addresses import is_address, without_credentials
from evalpolicy.errors import Problem
from evalpolicy.walk import files_under


class JsonFiles:
    """The files that are named, and the .json files at any depth in the folders that are."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.named: list[str] = []
        self.by_folder: dict[str, list[str]] = {}
        self.problems: list[Problem] = []
        for path in dict.fromkeys(paths):
            if is_address(path):
                message = f"{without_credentials(path)}: history reads only local files"
                self.problems.append(Problem(message, "Copy the records to a folder first."))
            elif os.path.isdir(path):
                self.by_folder[path] = self._json_files_in(path)
            else:
                self.named.append(path)

    @property
    def paths(self) -> list[str]:
        """All of them, the named ones first. A file may be there under several paths."""
        return [*self.named, *(path for paths in self.by_folder.values() for path in paths)]

    def _json_files_in(self, folder: str) -> list[str]:
        """Links are followed, and hidden folders such as .git are left alone."""
        files = files_under(
            folder, leaves_out=lambda name: name.startswith("."), on_error=self._note_unlisted
        )
        return [file for file in files if file.lower().endswith(".json")]

    def _note_unlisted(self, folder: str, error: OSError) -> None:
        message = f"{folder}: cannot list the folder: {error.strerror}"
        self.problems.append(Problem(message, "Check its permissions."))
