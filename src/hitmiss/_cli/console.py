"""The standard streams, and what goes to standard error: notes, refusals and progress."""

import io
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hitmiss._core.messages import InputError
from hitmiss._report.terminal import printable, wrapped

ERASE_LINE = "\r\x1b[2K"
PATIENCE = 1.5  # seconds before progress shows


def prepare_streams() -> None:
    """Python sets a stream to None if the shell has closed it."""
    if sys.stdin is None:
        sys.stdin = io.TextIOWrapper(io.BytesIO())
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    if sys.stdout is None:
        raise InputError(f"Standard output is closed. To discard the results, redirect it to {os.devnull}.")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def discard_unwritten() -> None:
    """Python would try to write it again as it exits, complain, and change the exit status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def width() -> int:
    return min(shutil.get_terminal_size().columns, 120)


def shows_bold() -> bool:
    """The old Windows console would print the escape codes. The terminals that replace it set one of these names."""
    is_old_console = sys.platform == "win32" and not {"WT_SESSION", "TERM", "TERM_PROGRAM"} & os.environ.keys()
    return sys.stdout.isatty() and "NO_COLOR" not in os.environ and not is_old_console


def say(lead: str, message: str) -> None:
    """In a log it stays one line, so that it can be searched for."""
    print(wrapped(message, width(), lead) if sys.stderr.isatty() else lead + printable(message), file=sys.stderr)


def print_now(text: str) -> None:
    """In place of any progress bar, which is drawn again below it."""
    if sys.stderr.isatty() and shows_bold():
        print(ERASE_LINE, end="", file=sys.stderr, flush=True)
    print(text, end="\n\n", flush=True)


@contextmanager
def progress_shown() -> Iterator[None]:
    """On a terminal, a bar for work that has steps, and a clock for work that has none."""
    if not sys.stderr.isatty():
        yield
        return
    from hitmiss._core.parallel import progress_listener

    finished = threading.Event()
    latest = ("", 0, 0)

    def listen(doing: str, done: int, total: int) -> None:
        nonlocal latest
        latest = (doing, done, total)

    def draw() -> None:
        if finished.wait(PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn

        columns = (
            "{task.description}",
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            "left:",
            TimeRemainingColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
            bar = progress.add_task("Evaluating", total=None)
            while not finished.wait(0.1):
                doing, done, total = latest if latest[1] < latest[2] else ("Evaluating", 0, None)
                if doing != progress.tasks[0].description:  # or the last step's pace would set the time left
                    progress.remove_task(bar)
                    bar = progress.add_task(doing, total=total, completed=done)
                progress.update(bar, total=total, completed=done)

    token = progress_listener.set(listen)
    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield
    finally:
        finished.set()
        drawing.join()
        progress_listener.reset(token)
