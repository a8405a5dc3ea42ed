"""Run jobs in other processes as they would run in this one, and stop them."""

import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache, partial
from itertools import islice
from math import inf
from multiprocessing import TimeoutError as JoblibTimeoutError
from socket import gethostname
from threading import Thread
from time import sleep, time
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs, wrap_non_picklable_objects
from joblib.externals.loky import ProcessPoolExecutor
from joblib.parallel import LokyBackend, SequentialBackend, ThreadingBackend, get_active_backend
from sklearn import config_context, get_config

from socbench.errors import UnsupportedModelError
from socbench.readers import model_reader, step_reader

Job = Callable[[], Any]
# Takes jobs and a deadline, and yields their results in order. Raises TimeoutError if it stopped waiting for one.
Runner = Callable[[Sequence[Job], float], Iterator[Any]]
# For each registry, its classes and their readers, pickled.
_Readers = tuple[tuple[tuple[bytes, bytes], ...], ...]
_REGISTRIES: tuple[Any, ...] = (model_reader, step_reader)
_WATCH_SECONDS = 0.5
# A pool that is killed before its thread has queued the last job prints a traceback.
_QUEUEING_SECONDS = 0.1


@contextmanager
def workers(n_jobs: int | None, stoppable: Any = None) -> Iterator[Runner]:
    """joblib's workers, or with one job this process.

    `stoppable` is code of the user's that may never return. Only a process can be stopped inside compiled code,
    so it gets processes of its own, which are killed at the deadline. A cluster's jobs are only given up.
    """
    # Under Dask, joblib would send even one job to the cluster.
    backend, n_workers = (
        (SequentialBackend(), 1) if n_jobs == 1 else (get_active_backend()[0], effective_n_jobs(n_jobs))
    )
    # Of a cluster that has only one worker, joblib uses none.
    is_local = n_workers == 1 or isinstance(backend, LokyBackend | SequentialBackend | ThreadingBackend)
    with ExitStack() as stack:
        if stoppable and is_local and (pool := stack.enter_context(_own_pool(n_workers, stoppable))):
            yield partial(_run_in_pool, pool, n_workers)
        elif n_workers == 1:
            yield lambda jobs, deadline: (job() for job in jobs)
        else:
            # loky replaces a worker whose memory has grown, as it does with a reference. No job is lost.
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
            # Large arrays, such as lessons, are shared. Were they read-only, numba would compile anew for them.
            parallel = stack.enter_context(Parallel(n_jobs, return_as="generator", batch_size=1, mmap_mode="c"))
            parent = os.getpid() if isinstance(backend, LokyBackend) else None
            # Also for the workers that will get no job. An initializer would make joblib start new ones.
            if parent:
                list(parallel(delayed(_end_with)(parent) for _ in range(n_workers)))
            yield partial(_run_in_joblib, parallel, parent, bool(stoppable))


@contextmanager
def _own_pool(n_workers: int, cargo: Any) -> Iterator[ProcessPoolExecutor | None]:
    """Processes that have started and have loaded the `cargo`, or None if that cannot be done."""
    # An empty first job loads the readers, which takes longer than many fits, before any clock runs.
    pool = ProcessPoolExecutor(n_workers, initializer=_as_here(os.getpid()), initargs=(bool,))
    try:
        try:
            for loading in [pool.submit(bool, cargo) for _ in range(n_workers)]:
                loading.result()
        except Exception:  # such as an estimator that cannot be pickled, or a daemon, which may have no children
            is_ready = False
        else:
            is_ready = True
        yield pool if is_ready else None
    finally:
        pool.shutdown(kill_workers=True)


def _run_in_pool(pool: ProcessPoolExecutor, n_workers: int, jobs: Sequence[Job], deadline: float) -> Iterator[Any]:
    as_here = _as_here()
    futures = (pool.submit(as_here, job) for job in jobs)
    # A pool cannot be killed cleanly while it holds more jobs than its queue takes.
    under_way = deque(islice(futures, 2 * n_workers))
    while under_way:
        yield under_way.popleft().result(None if deadline == inf else max(deadline - time(), _QUEUEING_SECONDS))
        under_way.extend(islice(futures, 1))


def _run_in_joblib(
    parallel: Parallel, parent: int | None, gives_up: bool, jobs: Sequence[Job], deadline: float
) -> Iterator[Any]:
    def limit_the_wait() -> None:
        parallel.timeout = max(deadline - time(), 0) if gives_up and deadline < inf else None

    as_here = _as_here(parent)
    limit_the_wait()
    try:
        for result in parallel(delayed(as_here)(job) for job in jobs):
            yield result
            limit_the_wait()
    except JoblibTimeoutError:
        raise TimeoutError from None


def _as_here(parent: int | None = None) -> Callable[[Job], Any]:
    """A function that runs a job with this process's readers and its configuration of scikit-learn."""
    readers = tuple(
        tuple(
            (_pickled(kind), _pickled(reader))
            for kind, reader in each.registry.items()
            # That entry is the refusal, and is the same everywhere.
            if kind is not object
        )
        for each in _REGISTRIES
    )
    return partial(_run_job, parent, get_config(), readers, _this_process())


def _run_job(parent: int | None, config: dict[str, Any], readers: _Readers, origin: tuple[str, int], job: Job) -> Any:
    _end_with(parent)
    # A thread has them already.
    if origin != _this_process():
        _register(readers)
    with config_context(**config):
        return job()


def _this_process() -> tuple[str, int]:
    return gethostname(), os.getpid()


def _pickled(thing: Any) -> bytes:
    """Also what a script or a notebook defines. What cannot be pickled must not stop a search that does not need it."""
    try:
        return pickle.dumps(wrap_non_picklable_objects([thing], keep_wrapper=False))
    except Exception:
        return b""


@lru_cache(maxsize=1)
def _register(readers: _Readers) -> None:
    for registry, entries in zip(_REGISTRIES, readers, strict=True):
        for kind, reader in entries:
            # No model here is of a class that cannot be loaded here.
            with suppress(Exception):
                registry.register(pickle.loads(kind)[0], _loaded_reader(reader))


def _loaded_reader(reader: bytes) -> Any:
    try:
        return pickle.loads(reader)[0]
    except Exception:
        return _lost_reader


def _lost_reader(estimator: Any, *_: Any) -> Any:
    raise UnsupportedModelError(
        f"The reader of {type(estimator).__name__} cannot be sent to a worker. Make it picklable, or use one job."
    )


@cache
def _end_with(parent: int | None) -> None:
    """Make this worker end when its parent does, however that ends and whatever the worker is doing."""

    def watch(parent: int, first_parent: int) -> None:
        # An orphan gets a new parent, which may have happened before the first look.
        with suppress(OSError):
            while os.getppid() == first_parent:
                os.kill(parent, 0)
                sleep(_WATCH_SECONDS)
        os._exit(1)

    # On Windows, the signal that only asks whether a process exists would interrupt it.
    if parent is not None and parent != os.getpid() and os.name == "posix":
        Thread(target=watch, args=(parent, os.getppid()), daemon=True).start()
