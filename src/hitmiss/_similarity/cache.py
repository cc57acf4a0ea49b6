"""What models have worked out, kept on disk between runs. A cache that cannot be used costs time, and nothing else."""

import os
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple


class Cache(NamedTuple):
    name: str

    @property
    def path(self) -> Path:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache")
        return folder / "hitmiss" / f"{self.name}.sqlite"

    def connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(self.path)

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values that are there."""
        found = dict[bytes, bytes]()
        with suppress(OSError, sqlite3.Error), closing(self.connect()) as cache:
            for key in keys:
                found.update(cache.execute("SELECT key, value FROM kept WHERE key = ?", (key,)))
        return found

    def write(self, values: Mapping[bytes, bytes]) -> None:
        with suppress(OSError, sqlite3.Error), closing(self.connect()) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value BLOB)")
            cache.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?)", values.items())


def state_of(weights: Path) -> list[object]:
    """For a file or a folder. It changes when the model is trained further, or is replaced by a copy with old dates."""
    paths = sorted(weights.iterdir()) if weights.is_dir() else [weights]
    files = {file.resolve(): file.stat() for file in paths if file.is_file()}
    return [(str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in files.items()]
