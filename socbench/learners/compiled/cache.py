"""Compile once, into the user's cache, however many processes want the loops at that moment."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from platformdirs import user_cache_path

from socbench.learners.compiled.jit import OPTIONS

# numba would overlook a change in a function that another file's function calls, so each version has its own folder.
_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_NOTICE = "socbench is compiling its learners, which takes up to half a minute."


@contextmanager
def compiler() -> Iterator[Callable[..., Any]]:
    """Gives a function that loads a loop for its arguments' types, or else compiles it."""
    # numba's own setting is respected, and is left as it was for the user's own code.
    theirs = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    folder = Path(theirs or user_cache_path("socbench")) / "compiled" / sha256(_SOURCE).hexdigest()[:16]
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "lock"))
            is_kept, notice = True, f"{_NOTICE} It does so once, and keeps them in {folder}."
        except OSError as error:
            is_kept, notice = False, f"{_NOTICE} It cannot keep them ({error}): set NUMBA_CACHE_DIR to a folder."
        stack.enter_context(numba.core.event.install_listener("numba:compile", _Announcer(notice)))
        stack.callback(setattr, numba.config, "CACHE_DIR", theirs)
        numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
        yield lambda function, *signatures: numba.njit(list(signatures), cache=is_kept, **OPTIONS)(function)


class _Announcer(numba.core.event.Listener):
    def __init__(self, notice: str) -> None:
        self._unsaid = [notice]

    def on_start(self, event: object) -> None:
        if self._unsaid:
            print(self._unsaid.pop(), file=sys.stderr, flush=True)

    def on_end(self, event: object) -> None:
        pass
