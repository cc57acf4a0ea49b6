"""Threads and progress. The kernels release the GIL, so Python threads use every core."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from itertools import count, pairwise
from threading import Condition, Thread
from typing import Generic, TypeVar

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
    if listener:
        listener(doing, 0, total)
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
    return Team(work, jobs, doing).results()


class Team(Generic[Job, Result]):
    """The caller and some helper threads, which take the jobs in order.

    An executor would put the caller to sleep, and waking it costs as much as many a job.
    """

    def __init__(self, work: Callable[[Job], Result], jobs: Sequence[Job], doing: str | None = None):
        self.work, self.jobs, self.doing, self.listener = work, jobs, doing, progress_listener.get()
        self.places = count()
        self.done: dict[int, Result] = {}
        self.failures: dict[int, BaseException] = {}
        self.has_stopped, self.change = False, Condition()

    def results(self) -> list[Result]:
        helpers = [Thread(target=self._take_jobs) for _ in range(min(thread_count(), len(self.jobs)) - 1)]
        try:
            for helper in helpers:
                helper.start()
            self._take_jobs()
            for helper in helpers:
                helper.join()
        finally:
            self._stop()
            for helper in filter(Thread.is_alive, helpers):  # after Ctrl-C
                helper.join()
        if self.failures:
            raise self.failures[min(self.failures)]  # the one that a single thread would have met
        return [self.done[place] for place in range(len(self.jobs))]

    def wait_for(self, place: int) -> bool:
        """Until that job is done. False if the work has stopped."""
        with self.change:
            self.change.wait_for(lambda: place in self.done or self.has_stopped)
        return not self.has_stopped

    def _take_jobs(self) -> None:
        while not self.has_stopped and (place := next(self.places)) < len(self.jobs):
            try:
                self.done[place] = self.work(self.jobs[place])
            except BaseException as failure:
                self.failures[place] = failure
                self._stop()
            with self.change:
                self.change.notify_all()
            if self.listener and self.doing:
                self.listener(self.doing, len(self.done), len(self.jobs))

    def _stop(self) -> None:
        with self.change:
            self.has_stopped = True
            self.change.notify_all()


def in_turn(work: Callable[[Job], Result], jobs: Sequence[Job], use: Callable[[Job, Result], None]) -> None:
    """Work in parallel, but use each result in order as soon as it can be, so that few are held at once."""

    def take_turn(place: int) -> None:
        result = work(jobs[place])
        if place == 0 or team.wait_for(place - 1):
            use(jobs[place], result)

    team: Team[int, None] = Team(take_turn, range(len(jobs)))
    team.results()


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
