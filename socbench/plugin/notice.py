"""A process that is killed can write nothing. So while a run lasts, results.json already says that it died."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from socbench.errors import InputError
from socbench.files import write_atomically
from socbench.tracking.environment import current_commit
from socbench.tracking.locking import locked
from socbench.tracking.results import Results


class Notice:
    def __init__(self, folder: Path, root: Path) -> None:
        self.path, self.root = folder / "results.json", root
        self.posted: Results | None = None
        self.is_final = False
        self.undo = ExitStack()

    def post(self, failures: dict[str, str]) -> None:
        # A folder that cannot be written, or a file that is not ours, is reported when the results are due.
        with suppress(OSError, InputError):
            earlier = self.posted or self._take_over()
            if earlier is not self.posted or failures != earlier.failures:
                notice = Results({}, commit=earlier.commit, files=earlier.files, failures=failures)
                write_atomically(self.path, notice.to_json())
                self.posted = notice

    def close(self) -> None:
        """Unless the notice is final, put back what it replaced."""
        with suppress(OSError):
            self.undo.close()
        self.posted = None

    def _take_over(self) -> Results:
        with ExitStack() as undo:
            for folder in reversed(self.path.parents):
                if not folder.exists():
                    undo.callback(folder.rmdir)
            # Of two runs at once only one posts, or each would put back the other's notice.
            undo.enter_context(locked(self.path, wait=False))
            files = []
            if self.path.exists():
                files = Results.read(self.path).files
                undo.callback(self._put_back, (self.path.read_bytes(), self.path.stat()))
            else:
                undo.callback(self._put_back, None)
            self.undo.push(undo.pop_all())
        return Results({}, commit=current_commit(self.root), files=files)

    def _put_back(self, earlier: tuple[bytes, os.stat_result] | None) -> None:
        if self.is_final or not self.posted or self.path.read_bytes() != self.posted.to_json().encode():
            return
        if earlier:
            content, status = earlier
            write_atomically(self.path, content)
            os.utime(self.path, ns=(status.st_atime_ns, status.st_mtime_ns))
        else:
            self.path.unlink()
