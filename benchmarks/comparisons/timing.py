"""Time a call beside its peer. Times are reported, and never asserted."""

import time
import tracemalloc

import pytest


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
        times = {"seconds": seconds, "peer": peer[0], "peer_seconds": peer_seconds, "peak_bytes": memory(ours)}
        soc_record("speed", [{"what": what, "input": about, **times}])
        return result, theirs

    return run
