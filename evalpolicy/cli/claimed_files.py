"""The files of a run, which say `error` from its start until they have a verdict."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from evalpolicy.cli import reports
from evalpolicy.errors import EvalPolicyError, Problem

_UNFINISHED = "The check did not finish."


class ClaimedFiles:
    """The files that a run may write, and that have no verdict yet.

    A run knows its inputs only once its policies have loaded. If it fails before that, it writes
    the files that `safe_before_loading` lists.
    """

    def __init__(
        self, policy: reports.Subject, safe_before_loading: Callable[[], list[str]]
    ) -> None:
        self.policy = policy
        """The one that an error is about."""
        self._safe_before_loading = safe_before_loading
        self._claimed: dict[str, None] | None = None

    def __contains__(self, path: str) -> bool:
        return self._claimed is not None and path in self._claimed

    def claim(self, paths: Sequence[str], refused: Iterable[Problem]) -> None:
        """Make each file say `error`, so that even a killed run leaves no old pass behind.

        Raises EvalPolicyError if one cannot be written, or if other files were `refused`.
        """
        self._claimed = dict.fromkeys(paths)
        failed = reports.write_errors(self._claimed, _UNFINISHED, self.policy)
        for path in failed:
            self.release(path)
        if problems := [*refused, *chain.from_iterable(failed.values())]:
            raise EvalPolicyError(*problems)

    def release(self, path: str) -> None:
        """Leave a claimed file as it is, whatever becomes of the run."""
        assert self._claimed is not None
        del self._claimed[path]

    def write_failure(self, failure: EvalPolicyError) -> EvalPolicyError:
        """Put the run's failure in each file. Returns it with the problems of doing so added."""
        paths = self._safe_before_loading() if self._claimed is None else self._claimed
        return reports.write_failure(paths, failure, self.policy)
