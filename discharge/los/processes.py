"""Spread fits over local processes, with one thread each."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

Key = TypeVar("Key")
Result = TypeVar("Result")
OnStep = Callable[[int], None]  # told how many steps there are, each time that one is done


def in_processes(
    calls: Iterable[tuple[Key, Callable[[], Result]]], count: int, jobs: int | None, on_step: OnStep
) -> Iterator[tuple[Key, Result]]:
    """Yield each call's key and result as it finishes."""
    workers = max(1, min(jobs or cpu_count(), count))
    # Without `max_nbytes=None`, joblib would write large arrays of patient data to a temporary folder.
    with parallel_config("loky", inner_max_num_threads=1, max_nbytes=None), warnings.catch_warnings():
        # loky warns when it replaces a process that has grown, as one does on importing a library.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        parallel = Parallel(workers, return_as="generator_unordered", batch_size=1)
        for finished in parallel(delayed(_keyed)(key, call) for key, call in calls):
            on_step(count)
            yield finished


def _keyed(key: Key, call: Callable[[], Result]) -> tuple[Key, Result]:
    return key, call()
