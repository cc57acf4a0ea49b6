"""TF-IDF of words and pairs of words. Polars splits and hashes the text, so no word becomes a Python object."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen

if TYPE_CHECKING:
    import polars as pl
    from scipy.sparse import csr_array

# Chinese and Japanese put no spaces between words, so each of their characters stands for one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
WORD = rf"[{UNSPACED}]|[\w--[{UNSPACED}]]+"
CHUNK = 2**21  # characters that are split at once


def chunks(texts: Sequence[str]) -> Iterator[slice]:
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    start = 0
    while start < len(texts):
        stop = int(np.searchsorted(ends, ends[start] + CHUNK, side="right"))
        yield slice(start, stop)
        start = stop


def terms_in(texts: Sequence[str]) -> "pl.DataFrame":
    """A row for each word and each pair of neighbours: `text` (a place in `texts`), `term`, and its hash, `key`."""
    import polars as pl

    split = pl.Series("term", texts, pl.String).str.normalize("NFKC").str.to_lowercase().str.extract_all(WORD)
    words = split.to_frame().with_row_index("text").explode("term").drop_nulls()
    pairs = words.with_columns(term=pl.col("term") + " " + pl.col("term").shift(-1))
    pairs = pairs.filter(pl.col("text") == pl.col("text").shift(-1))
    return pl.concat([words, pairs]).with_columns(key=pl.col("term").hash())


def term_counts(texts: Sequence[str]) -> "pl.DataFrame":
    """A row for each distinct term of each text, in the order of the texts: `text`, `key` and `count`."""
    return terms_in(texts).group_by("text", "key").len("count").sort("text")


class TermIndex(Frozen):
    """The terms of some texts, in alphabetical order, and how rare each is among them."""

    terms: "pl.DataFrame"  # term, key, and the number of texts that hold it
    text_count: int

    @classmethod
    def of(cls, texts: Sequence[str], fewest: int = 1) -> "TermIndex":
        """Learns the weights of the terms that occur in at least `fewest` texts."""
        import polars as pl

        parts = [
            terms_in(texts[chunk]).group_by("term", "key").agg(texts=pl.col("text").n_unique())
            for chunk in list(chunks(texts)) or [slice(0)]
        ]
        terms = pl.concat(parts).group_by("term", "key").sum()
        return cls(terms.filter(pl.col("texts") >= fewest).sort("term"), len(texts))

    def __len__(self) -> int:
        return len(self.terms)

    def names(self, columns: list[int] | Array) -> list[str]:
        return self.terms["term"].gather(columns).to_list()

    def only(self, term: str) -> "TermIndex":
        return TermIndex(self.terms.filter(term=term), self.text_count)

    def counts(self, texts: Sequence[str]) -> "csr_array":
        """How often each text holds each term. Terms outside the vocabulary are ignored."""
        from scipy.sparse import csr_array, vstack

        columns = self.terms.select("key").with_row_index("column")
        parts = []
        for chunk in list(chunks(texts)) or [slice(0, 0)]:
            found = terms_in(texts[chunk]).select("text", "key").join(columns, on="key")
            cells = found["text"].to_numpy().astype(np.int32), found["column"].to_numpy().astype(np.int32)
            shape = chunk.stop - chunk.start, len(self)
            parts.append(csr_array((np.ones(len(found), np.float32), cells), shape=shape))
        return vstack(parts, format="csr")

    def vectors(self, texts: Sequence[str]) -> "csr_array":
        """A row of unit length for each text: (1 + log of the count) times the smoothed inverse document frequency."""
        matrix = self.counts(texts)
        rarity = 1 + np.log((1 + self.text_count) / (1 + self.terms["texts"].to_numpy()))
        weights = (1 + np.log(matrix.data)) * rarity[matrix.indices]
        rows = np.repeat(np.arange(len(texts)), np.diff(matrix.indptr))
        matrix.data[:] = weights / np.sqrt(np.bincount(rows, weights**2))[rows]
        return matrix
