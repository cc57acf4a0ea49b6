"""What the user asks of a pick."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from hitmiss._core.immutable import immutable
from hitmiss._core.messages import InputError
from hitmiss._io.files import PathLike
from hitmiss._options import Options


@immutable(kw_only=True)
class Request:
    """`Evaluation.pick` documents the fields."""

    pool: object
    n: int
    ids: str | None = None
    text: str | None = None
    pool_images: PathLike | None = None
    embed: object = None
    embeddings: object = None
    pool_embeddings: object = None
    names: PathLike | Mapping[Any, Any] | Iterable[Any] | None = None
    cost_fp: float | None = None
    cost_fn: float | None = None
    verdicts: object = None
    seed: int = 0
    encoding: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral) or self.n < 1:
            raise InputError(f"The number of items to pick must be a whole number from 1 up, but is {self.n!r}.")
        if (self.embeddings is None) != (self.pool_embeddings is None):
            raise InputError("The pool is compared with the test items: give both embeddings= and pool_embeddings=.")
        if self.embed is not None and self.pool_images is None:
            raise InputError("--embed compares pictures. Name the folder of the pool's with --pool-images.")
        self.prices  # noqa: B018 (checks the costs and the seed)

    @property
    def prices(self) -> tuple[float, float]:
        """Of a false positive and of a false negative."""
        costs = Options(cost_fp=self.cost_fp, cost_fn=self.cost_fn, seed=self.seed).costs
        return (1, 1) if costs is None else (costs.fp, costs.fn)
