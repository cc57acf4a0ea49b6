"""64-bit hashes of rows, the same on every machine and in every release."""

from collections.abc import Iterable

import numpy as np

from hitmiss._core.arrays import Array


def of_texts(texts: Iterable[str]) -> Array:
    from hashlib import blake2b  # loading OpenSSL would slow every start

    digests = b"".join(blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


def of_numbers(numbers: Array) -> Array:
    return (numbers.astype(np.float64) + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0


def combined(*columns: Array) -> Array:
    """One hash for each row. Each column is mixed in by the finaliser of SplitMix64."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state = state + column + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state


def occurrence(keys: Array) -> Array:
    """For each row, how many earlier rows have its key."""
    order = np.argsort(keys, kind="stable")
    ordered, earlier = keys[order], np.empty(len(keys), np.uint64)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return earlier
