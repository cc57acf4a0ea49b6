"""The rows that `sample` drew: as a table to fill in, and as JSON."""

import os
import zlib
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.json_values import plain
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, Note, counted, some
from hitmiss._core.run import Run
from hitmiss._core.task import is_unknown
from hitmiss._io.files import PathLike, Reading, shown
from hitmiss._io.label_tables.sample_sheets import ITEM, STRATUM, TO_FILL_IN, WEIGHT, Stratum, is_sample
from hitmiss._io.tables import Table, header_key, read_table
from hitmiss._io.writing import TYPED_SUFFIXES, suffix_of, write_table
from hitmiss._options import Options
from hitmiss._stats.sample_design import Design
from hitmiss._stats.study_size import require_margin


class DrawnSample(Frozen):
    run: Run  # of all rows, with a stand-in for their truth
    table: Table
    options: Options
    design: Design
    rows: Array

    @classmethod
    def of(cls, run: Run, table: Table, options: Options) -> "DrawnSample":
        design, n = design_for(run), options.n
        if options.margin is not None:
            n = design.size_for(options.margin, options.level)
        if n < design.fewest:
            raise InputError(
                f"{Options.n(n)} is too few: these rows form {len(design.sizes)} strata, and each needs two labels. "
                f"Ask for at least {design.fewest}."
            )
        return cls(run, table, options, design, design.draw(min(n, len(table)), options.seed))

    @cached_property
    def drawn(self) -> Array:
        """The number of rows, by stratum."""
        return np.bincount(self.design.strata[self.rows])

    @cached_property
    def checksum(self) -> str:
        """The same for the same rows in any order. Where there are no scores, the columns' ranges tell sets apart."""
        task = ItemTask.require(self.run.task, "Sampling")
        if task.scored:
            content = np.sort(task.outcomes(self.run.threshold).score[: task.size].astype("<f4")).tobytes()
        else:
            texts = (cells.cast(pl.String) for cells in self.table.frame if not cells.dtype.is_nested())
            content = repr(
                [sorted(self.design.sizes.tolist()), sorted(repr((x.min(), x.max())) for x in texts)]
            ).encode()
        return f"{zlib.crc32(content):08x}"[:6]

    @cached_property
    def names(self) -> list[str]:
        options, threshold, sizes = self.options, self.run.given_threshold, self.design.sizes.tolist()
        said = (
            threshold if isinstance(threshold, float) else None,
            options.logits,
            options.lower_is_positive,
            None if options.positive is None else class_name(options.positive),
        )
        return [str(Stratum(self.checksum, number, len(sizes), size, *said)) for number, size in enumerate(sizes, 1)]

    def input_columns(self) -> dict[str, pl.Series]:
        """One that has the name of a column of the sample's own is renamed. Earlier labels must not sway the new."""
        kept: dict[str, pl.Series] = {}
        for heading, cells in zip(self.table.header, self.table.frame[self.rows], strict=True):
            name, key = heading or "index", header_key(heading)
            if key == TO_FILL_IN or (key == ITEM and header_key(self.options.ids or "") == ITEM):
                continue
            while header_key(name) in (ITEM, STRATUM, WEIGHT) or name in kept:
                name = f"input_{name}"
            kept[name] = cells.cast(pl.String) if cells.dtype == pl.Categorical else cells
        return kept

    def frame(self) -> pl.DataFrame:
        """An item without an id goes by its place, from 0."""
        ids, strata = self.options.ids, self.design.strata[self.rows]
        items = self.rows if ids is None else self.table[self.rows].ids(ids).texts().tolist()
        own = {
            STRATUM: pl.Series(self.names).gather(strata),
            WEIGHT: pl.Series((self.design.sizes / self.drawn)[strata]),
            TO_FILL_IN: pl.repeat(None, len(self.rows), dtype=pl.String, eager=True),
        }
        return pl.DataFrame({ITEM: pl.Series(items).cast(pl.String), **self.input_columns(), **own})

    @cached_property
    def margins(self) -> dict[str, float]:
        return self.design.margins(self.drawn, self.options.level)

    @property
    def notes(self) -> list[Note]:
        notes = list(getattr(self.run.task.data, "notes", ()))
        if TO_FILL_IN in self.table:
            notes.append(Note("truth_left_out", f"The input's own column {TO_FILL_IN!r} is left empty in the sample."))
        if len(self.rows) == len(self.table):
            notes.append(Note("all_rows", f"The sample holds all {counted(len(self.rows), 'row')} that there are."))
        return notes

    def document(self) -> dict[str, Any]:
        strata = zip(self.names, self.design.sizes, self.drawn, strict=True)
        found = {"n": len(self.rows), "items": len(self.table), "level": self.options.level, "margins": self.margins}
        found["strata"] = [{"name": name, "items": size, "n": drawn} for name, size, drawn in strata]
        return plain(found | {"notes": self.notes})

    def write(self, path: PathLike) -> None:
        frame = self.frame()
        if (
            suffix_of(path) not in TYPED_SUFFIXES
        ):  # a spreadsheet gets lists as Python prints them, which classify reads
            nested = (cells for cells in frame if cells.dtype.is_nested())
            frame = frame.with_columns(pl.Series(cells.name, list(map(repr, cells.to_list()))) for cells in nested)
        write_table(frame, path)


def design_for(run: Run) -> Design:
    task = ItemTask.require(run.task, "Sampling")
    if is_unknown(run.threshold):
        raise InputError(
            f"The scores leave [0, 1], so it is unknown which rows are flagged. Give the {Options.threshold}."
        )
    labels = task.labels(run.threshold)
    assert labels
    answers, scores = labels[1], task.outcomes(run.threshold).score[: task.size]
    is_unflagged = np.zeros(task.size, bool) if task.positive is None else answers != task.positive
    error_chances = np.where(is_unflagged, scores, 1 - scores) if task.probabilities else None
    if error_chances is not None and task.positive is None:
        error_chances[answers == len(task.classes)] = 1  # no answer is never right
    return Design.of(answers, np.where(is_unflagged, -scores, scores), task.positive, error_chances)


def require_one_size(options: Options) -> None:
    if (Options.n in options) == (Options.margin in options):
        raise InputError(f"Give either the number of rows, with {Options.n}, or the {Options.margin} that you want.")
    if Options.margin in options:
        require_margin(options.margin)


def require_no_labels_in(path: PathLike) -> None:
    """To draw again under the same name would lose someone's work."""
    try:
        table = read_table(path, Reading()) if os.path.isfile(path) else None
    except InputError:
        return
    if (
        table
        and is_sample(table)
        and TO_FILL_IN in table
        and (labels := list(filter(None, table.texts(TO_FILL_IN).names)))
    ):
        raise InputError(
            f"{Options.out} would overwrite {shown(path)}, which holds labels ({some(labels)}). Choose another name. "
            "To top it up, draw a larger sample and append its rows: those that repeat count once."
        )
