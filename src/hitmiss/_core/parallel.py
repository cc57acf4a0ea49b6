"""Threads and progress. The kernels release the GIL, so Python threads use every core."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from itertools import pairwise
from threading import Event, Thread
from typing import TypeVar

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

WORTH_A_THREAD = 50_000  # rows

# Hears (what is being done, steps done, steps in all). The command line draws it.
progress_listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("progress", default=None)


def thread_count() -> int:
    if setting := os.environ.get("HITMISS_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"HITMISS_THREADS must be a whole number from 1 up, but is {setting!r}.")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def tracked(steps: Iterable[Job], doing: str, total: int) -> Iterator[Job]:
    listener = progress_listener.get()
    for done, step in enumerate(steps, 1):
        yield step
        if listener:
            listener(doing, done, total)


def in_parallel(
    work: Callable[[Job], Result], jobs: Sequence[Job], *, rows: int = WORTH_A_THREAD, doing: str | None = None
) -> list[Result]:
    """The result of each job, in order. `rows` is the size of all the work; a little is done in place."""
    if rows < WORTH_A_THREAD or len(jobs) < 2:
        return [work(job) for job in jobs]
    waiting, listener = list(reversed(range(len(jobs)))), progress_listener.get()
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}

    def take_jobs() -> None:
        with suppress(IndexError):  # no job is left
            while not failures:
                place = waiting.pop()
                try:
                    results[place] = work(jobs[place])
                except BaseException as failure:
                    failures[place] = failure
                if listener and doing:
                    listener(doing, len(results), len(jobs))

    # The caller takes jobs too. An executor would put it to sleep, and waking costs as much as many a job.
    helpers = [Thread(target=take_jobs) for _ in range(min(thread_count(), len(jobs)) - 1)]
    try:
        for helper in helpers:
            helper.start()
        take_jobs()
    finally:
        waiting.clear()
        for helper in filter(Thread.is_alive, helpers):
            helper.join()
    if failures:
        raise failures[min(failures)]  # the one that a single thread would have met
    return [results[place] for place in range(len(jobs))]


def in_turn(work: Callable[[Job], Result], jobs: Sequence[Job], use: Callable[[Job, Result], None]) -> None:
    """Work in parallel, but use each result in order as soon as it can be, so that few are held at once."""
    used = [Event() for _ in jobs]

    def take_turn(place: int) -> None:
        try:
            result = work(jobs[place])
            if place:
                used[place - 1].wait()
            use(jobs[place], result)
        finally:
            used[place].set()

    in_parallel(take_turn, range(len(jobs)))


def over_rows(work: Callable[[slice], Result], rows: int, width: int = 1) -> list[Result]:
    """Work on blocks of rows, each `width` values wide. The blocks, and so any sums, do not depend on the threads."""
    step = max(4 * WORTH_A_THREAD // max(width, 1), -(-rows // 16), 1)
    if rows <= step:
        return [work(slice(0, step))]
    return in_parallel(work, [slice(start, start + step) for start in range(0, rows, step)])


def one_block_each(rows: int, most: int = 2**31) -> list[slice]:
    """For work that needs a large buffer in each thread."""
    return [slice(*ends) for ends in pairwise(np.linspace(0, rows, min(thread_count(), most) + 1).astype(int))]


def over_groups(work: Callable[[int, int], object], starts: Array) -> None:
    """Call `work(first, last)` on runs of groups that hold about as many rows each."""
    rows, groups = int(starts[-1]), len(starts) - 1
    if rows < WORTH_A_THREAD:
        work(0, groups)
        return
    cuts = np.searchsorted(starts, np.linspace(0, rows, 4 * thread_count(), endpoint=False))
    in_parallel(lambda run: work(*run), list(pairwise(sorted({*cuts.tolist(), groups}))))
