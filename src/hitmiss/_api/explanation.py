"""What `Evaluation.explain` returns."""

from collections.abc import Iterator, Mapping
from typing import Any

from hitmiss._core.json_values import plain
from hitmiss._io.files import PathLike
from hitmiss._io.overwrite_guard import require_inputs_spared
from hitmiss._report import markup, terminal
from hitmiss._report.outline import of_explanation
from hitmiss._results.json_output import heading_of
from hitmiss._results.results import Results


class Explanation(Mapping[str, Any]):
    """Why the model fails, as `Evaluation.explain` returns it. Print it, or read it as a mapping of JSON sections.

    Examples
    --------
    >>> ev = hitmiss.classify(["cat"] * 20 + ["dog"] * 20, ["cat"] * 28 + ["dog"] * 12)
    >>> ev.explain()["confused_pairs"][0]["errors"]
    8
    """

    __module__ = "hitmiss"

    def __init__(self, results: Results):
        assert results.explanation is not None
        self._results, self._found = results, results.explanation

    @property
    def advice(self) -> list[dict[str, Any]]:
        """What to do about the errors, the most useful first.

        Returns
        -------
        list of dict
            Each has its `action`, the number of `errors` that it addresses, the sentences `todo` and `evidence`, and
            some `examples`.

        Examples
        --------
        >>> ev = hitmiss.classify(["cat"] * 20 + ["dog"] * 20, ["cat"] * 28 + ["dog"] * 12)
        >>> "separate_classes" in [each["action"] for each in ev.explain().advice]
        True
        """
        return self["advice"]

    @property
    def causes(self) -> dict[str, dict[str, int]]:
        """A detector's false positives and false negatives, counted by cause.

        Returns
        -------
        dict
            Under `fp` and `fn`, a count for each cause. It is empty for a classifier.

        Examples
        --------
        >>> truth = [{"boxes": [[0, 0, 9, 9]], "labels": ["ball"]}]
        >>> pred = [{"boxes": [[0, 0, 9, 9], [0, 0, 9, 8]], "labels": ["ball", "ball"], "scores": [0.9, 0.8]}]
        >>> hitmiss.detect(truth, pred).explain().causes["fp"]["duplicate"]
        1
        """
        return self._found.causes

    def to_dict(self) -> dict[str, Any]:
        """Give the findings as plain JSON values.

        Returns
        -------
        dict
            `threshold`, `advice` and `notes`, and those that apply of the other sections that `--explain` adds.

        Examples
        --------
        >>> ev = hitmiss.classify(["cat"] * 20 + ["dog"] * 20, ["cat"] * 28 + ["dog"] * 12)
        >>> ev.explain().to_dict()["confused_pairs"][0]["truth"]
        'dog'
        """
        slices = {"slices": self._found.slices.section} if self._found.slices.section else {}
        threshold = {"threshold": heading_of(self._found.run)["threshold"]}
        return plain(threshold | self._found.sections() | slices | {"notes": self._found.notes})

    def write_review(self, path: PathLike) -> None:
        """Write the errors behind each piece of advice, for someone to review.

        Parameters
        ----------
        path : str or path
            The table to write, in the format of its extension. For a detector, ".json" gives a COCO data set.

        Examples
        --------
        >>> ev = hitmiss.classify(["cat"] * 20 + ["dog"] * 20, ["cat"] * 28 + ["dog"] * 12)
        >>> ev.explain().write_review("review.csv")
        """
        from hitmiss._results.review_files import write_review

        require_inputs_spared(self._found.run, self._results.options.replace(review=path))
        write_review(self._found, path)

    def __getitem__(self, section: str) -> Any:
        return self.to_dict()[section]

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __len__(self) -> int:
        return len(self.to_dict())

    def __repr__(self) -> str:
        return terminal.render(of_explanation(self._results, self.to_dict()))

    def _repr_html_(self) -> str:
        return markup.html(of_explanation(self._results, self.to_dict()))
