"""One process at a time for a file that is read and then replaced."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """The system frees the lock if its holder is killed. Without `wait`, a lock that is taken raises `OSError`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(lock, timeout=-1 if wait else 0):
            yield
    else:
        # Here FileLock would leave its file behind, among those that users commit.
        import fcntl

        while True:
            with lock.open("a") as file:
                fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _is_still_at(lock, file.fileno()):
                    try:
                        yield
                    finally:
                        lock.unlink(missing_ok=True)
                    return


def _is_still_at(path: Path, descriptor: int) -> bool:
    """The holder before us removes the file, and a lock on a removed file keeps nobody out."""
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False
