"""Time a call beside its peer. Times are reported, and never asserted."""

import time
import tracemalloc
from dataclasses import dataclass

import pytest

from socbench.reporting.table import Table
from socbench.tracking.results import Record


@dataclass(frozen=True)
class Timing(Record):
    section = "speed"
    what: str
    input: str
    seconds: float
    peak_bytes: int | None
    peer: str
    peer_seconds: float | None


def milliseconds(seconds):
    return "" if seconds is None else f"{1000 * seconds:,.{2 if seconds < 0.01 else 0}f}"


def speed_table(results):
    rows = [
        [
            each.what,
            each.input,
            milliseconds(each.seconds),
            f"{each.peak_bytes / 1e6:,.1f}" if each.peak_bytes else "",
            each.peer,
            milliseconds(each.peer_seconds),
            f"{each.seconds / each.peer_seconds:.3g}" if each.peer_seconds else "",
        ]
        for each in results.of(Timing)
    ]
    return Table("Speed", ["what", "input", "ms", "peak MB", "peer", "peer's ms", "ours / peer"], rows)


def timed(call, budget=0.5):
    """The call's result, and the best time of as many repeats as fit in the budget."""
    times = []
    while sum(times) < budget * (4 if len(times) < 4 else 1) and len(times) < 30:
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return result, min(times)


def peak_bytes(call):
    """What Python and NumPy allocate at most during the call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.fixture
def race(soc_record):
    """`race(what, input, ours, peer=(name, call))` records both times, and gives both results."""

    def run(what, about, ours, peer=("", None), memory=peak_bytes):
        theirs, peer_seconds = timed(peer[1]) if peer[1] else (None, None)
        result, seconds = timed(ours)
        soc_record(Timing(what, about, seconds, memory(ours), peer[0], peer_seconds))
        return result, theirs

    return run
