"""Evaluate classifiers and object detectors: hits and misses, how sure, which threshold, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hitmiss._version import __version__ as __version__

if TYPE_CHECKING:
    from hitmiss._api.accumulator import Accumulator
    from hitmiss._api.classify import classify, from_matrix
    from hitmiss._api.cocoeval.evaluator import COCOeval, patch_pycocotools
    from hitmiss._api.compare import Comparison, compare
    from hitmiss._api.detect import detect
    from hitmiss._api.evaluation import Evaluation, load
    from hitmiss._api.explanation import Explanation
    from hitmiss._api.measuring import plan, sample
    from hitmiss._api.merge import merge
    from hitmiss._api.segment import segment
    from hitmiss._api.spans import spans
    from hitmiss._core.counts import Counts
    from hitmiss._core.messages import InputError
    from hitmiss._stats.decision import Decision

__all__ = [
    "Accumulator",
    "COCOeval",
    "Comparison",
    "Counts",
    "Decision",
    "Evaluation",
    "Explanation",
    "InputError",
    "classify",
    "compare",
    "detect",
    "from_matrix",
    "load",
    "merge",
    "patch_pycocotools",
    "plan",
    "sample",
    "segment",
    "spans",
]

# Imported on first use, so that `hitmiss --help` does not wait for NumPy.
_HOMES = {
    "Accumulator": "_api.accumulator",
    "COCOeval": "_api.cocoeval.evaluator",
    "Comparison": "_api.compare",
    "Counts": "_core.counts",
    "Decision": "_stats.decision",
    "Evaluation": "_api.evaluation",
    "Explanation": "_api.explanation",
    "InputError": "_core.messages",
    "classify": "_api.classify",
    "compare": "_api.compare",
    "detect": "_api.detect",
    "from_matrix": "_api.classify",
    "load": "_api.evaluation",
    "merge": "_api.merge",
    "plan": "_api.measuring",
    "sample": "_api.measuring",
    "segment": "_api.segment",
    "spans": "_api.spans",
    "patch_pycocotools": "_api.cocoeval.evaluator",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'hitmiss' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"hitmiss.{_HOMES[name]}"), name))

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
