"""One side's documents, as a file or a list holds them, before their spans are read."""

from collections.abc import Sequence
from typing import Any

from msgspec import field
from msgspec.structs import replace

from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import quoted


class Side(Frozen, kw_only=True):
    """Every list is by document."""

    name: str
    cells: Sequence[Any]  # each a list of tags, of their numbers or of spans; None where nobody labelled the document
    places: Sequence[int]  # in the input: a record's number or line, or the line of a sentence's first token
    unit: str = "document"  # what those count
    ids: Sequence[str] | None = None
    texts: Sequence[str] | None = None
    tokens: Sequence[Sequence[str]] | None = None
    articles: Sequence[str] | None = None  # as -DOCSTART- parts them
    columns: dict[str, Sequence[Any]] = field(default_factory=dict)
    key: str | int | None = None  # of the cells: a field's name, or a CoNLL column's place

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Sequence[int]) -> "Side":
        def kept(values: Sequence[Any] | None) -> Any:
            return None if values is None else [values[row] for row in rows]

        lists = {name: kept(getattr(self, name)) for name in ("cells", "places", "ids", "texts", "tokens", "articles")}
        return replace(self, columns={name: kept(values) for name, values in self.columns.items()}, **lists)

    def locate(self, row: int) -> str:
        place = f"{self.name}, {self.unit} {self.places[row]}"
        return place if self.ids is None else f"{place} (id {quoted(self.ids[row])})"

    @property
    def has_tags(self) -> bool:
        first = next((cell[0] for cell in self.cells if cell), None)
        return isinstance(first, str | int | float)
