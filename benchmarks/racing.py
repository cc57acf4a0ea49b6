"""Runs contenders in turn, each time in a new process, and checks that their answers agree.

This process imports nothing large: on Linux a child starts out with its parent's peak memory.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

SLOW = 20  # seconds; a contender that takes longer is run only once


@dataclass(frozen=True)
class Contender:
    """`answer` reads the output. A contender that times itself ends it with a line of JSON that holds `seconds`."""

    command: Sequence[str]
    answer: Callable[[str], Sequence[float]] | None = None
    times_itself: bool = False


@dataclass
class Record:
    seconds: list[float] = field(default_factory=list)
    whole: list[float] = field(default_factory=list)  # of the process, even where it times itself
    processor_seconds: float = 0  # of the last process
    megabytes: float = 0
    answer: Sequence[float] | None = None

    @property
    def median(self) -> float:
        return median(self.seconds)

    def __str__(self) -> str:
        scale, unit = (1, "s") if self.median >= 1 else (1000, "ms")
        low, middle, high = (three_digits(scale * x) for x in (min(self.seconds), self.median, max(self.seconds)))
        return f"{middle} {unit} ({f'{low} to {high}' if self.seconds[1:] else 'one run'}), {self.megabytes:,.0f} MB"


def three_digits(number: float) -> str:
    return f"{number:.3g}" if number < 100 else f"{number:,.0f}"


def last_line(output: str) -> dict:
    return json.loads(output.splitlines()[-1])


def run_once(contender: Contender, record: Record) -> None:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(contender.command, stdout=out, stderr=err).pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0), err.seek(0)
        if status:
            sys.exit(f"{' '.join(contender.command)} failed:\n{err.read()}")
        output = out.read()
    record.seconds.append(last_line(output)["seconds"] if contender.times_itself else seconds)
    record.whole.append(seconds)
    record.processor_seconds = usage.ru_utime + usage.ru_stime
    record.megabytes = max(record.megabytes, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    record.answer = contender.answer(output) if contender.answer else None


def race(contenders: Mapping[str, Contender], runs: int, tolerance: float = 1e-12) -> dict[str, Record]:
    records = {name: Record() for name in contenders}
    for lap in range(runs + 1):
        for name, record in records.items():
            if not record.seconds or record.whole[0] < SLOW:
                if lap == 1:  # the first lap only warmed the file cache
                    record.seconds, record.whole = [], []
                run_once(contenders[name], record)
    first, *others = [(name, record.answer) for name, record in records.items() if record.answer] or [None]
    for name, answer in others:
        if not all(math.isclose(a, b, abs_tol=tolerance, rel_tol=0) for a, b in zip(first[1], answer, strict=True)):
            sys.exit(f"The answers differ.\n{first[0]}: {first[1]}\n{name}: {answer}")
    return records
