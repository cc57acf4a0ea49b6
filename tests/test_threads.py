"""What runs in threads must fail, and finish, as it would on one."""

import threading

import pytest

from hitmiss._core.parallel import in_parallel, in_turn


@pytest.fixture(autouse=True)
def four_threads(monkeypatch):
    monkeypatch.setenv("HITMISS_THREADS", "4")


def test_of_several_failures_the_first_jobs_is_raised_and_no_thread_stays():
    later_has_failed, threads = threading.Event(), threading.active_count()

    def work(job):
        if job == 2:
            later_has_failed.set()
        else:
            later_has_failed.wait()
        raise IndexError(job)

    with pytest.raises(IndexError, match="0"):
        in_parallel(work, range(100))
    assert threading.active_count() == threads


def test_results_are_used_in_order_though_later_ones_are_ready_first():
    last_is_ready, used = threading.Event(), []

    def work(job):
        if job == 3:
            last_is_ready.set()
        last_is_ready.wait()
        return -job

    in_turn(work, range(4), lambda job, result: used.append((job, result)))
    assert used == [(job, -job) for job in range(4)]
