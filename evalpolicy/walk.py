"""The walk of a folder and all below it, through links, on disk or in any other tree of files."""

import os
from collections import deque
from collections.abc import Callable, Hashable, Iterable


def walk(
    starts: Iterable[str],
    *,
    children_of: Callable[[str], Iterable[str]],
    identity_of: Callable[[str], Hashable],
    is_link: Callable[[str], bool],
) -> list[str]:
    """`starts`, and the paths below them. Of the paths that share an identity, one is entered.

    Links wait until last, so that a folder is entered under its own name.
    """
    paths = []
    entered = set()
    pending = deque(starts)
    while pending:
        path = pending.popleft()
        paths.append(path)
        identity = identity_of(path)
        if identity in entered:
            continue
        entered.add(identity)
        plain: list[str] = []
        for child in sorted(children_of(path)):
            if is_link(child):
                pending.append(child)
            else:
                plain.append(child)
        pending.extendleft(reversed(plain))
    return paths


def files_under(
    top: str, *, leaves_out: Callable[[str], bool], on_error: Callable[[str, OSError], None]
) -> list[str]:
    """The files in and below a folder on disk, in the order of their paths.

    `leaves_out` says by a folder's name that it is not to be entered. `on_error` is told of each
    folder that cannot be read.
    """
    files = []

    def list_folder(folder: str) -> list[str]:
        """Note its files, and return its folders."""
        try:
            names = os.listdir(folder)
        except OSError as error:
            on_error(folder, error)
            return []
        folders = []
        for name in names:
            path = os.path.join(folder, name)
            if not os.path.isdir(path):
                files.append(path)
            elif not leaves_out(name):
                folders.append(path)
        return folders

    walk([top], children_of=list_folder, identity_of=os.path.realpath, is_link=os.path.islink)
    return sorted(files, key=lambda path: path.split(os.sep))
