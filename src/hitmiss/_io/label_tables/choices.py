"""The columns that the user names, and those that are looked for otherwise."""

from hitmiss._core.immutable import immutable
from hitmiss._io.label_arrays import SCORE_PREFIX
from hitmiss._io.tables import Expected, header_key
from hitmiss._options import Options
from hitmiss._options.table import COLUMN_KEYS

# The default name comes first, then its synonyms.
TRUTH = ("truth", "y_true", "label", "labels", "actual", "target", "true", "true_label", "ground_truth", "gt", "gold")
PRED = ("pred", "y_pred", "prediction", "predictions", "predicted", "preds", "pred_label", "predicted_label")
SCORE = ("score", "scores", "y_score", "prob", "proba", "probability", "y_prob", "y_proba")


def keys(*names: str | None) -> frozenset[str]:
    return frozenset(header_key(name) for name in names if name)


@immutable
class Choices:
    truth: str | None = None
    pred: str | None = None
    score: str | None = None
    confidence: str | None = None
    weight: str | None = None
    id: str | None = None
    group: str | None = None
    strata: str | None = None
    text: str | None = None
    score_prefix: str | None = None
    truth_prefix: str | None = None
    pred_prefix: str | None = None
    label_separator: str | None = None
    drop_missing: bool = False

    @classmethod
    def of(cls, options: Options) -> "Choices":
        named = {key: options[option] for key, option in COLUMN_KEYS.items()}
        return cls(**named, drop_missing=options.drop_missing)

    @property
    def taken(self) -> list[str]:
        """A column that is named for one purpose is no default for another."""
        named = (self.truth, self.pred, self.score, self.confidence, self.weight, self.id, *self.descriptive)
        return [name for name in named if name is not None]

    @property
    def descriptive(self) -> list[str]:
        """The named columns that stay with the items, to be shown or sliced by."""
        return [name for name in (self.group, self.strata, self.text) if name is not None]

    def expected(self) -> Expected:
        words = keys(self.truth, self.pred, self.id, *self.descriptive)
        numbers = keys(self.score, self.confidence, self.weight)
        labels = keys(*TRUTH, *PRED, self.truth, self.pred) - numbers - keys(self.id)
        prefix = (self.score_prefix or SCORE_PREFIX).casefold()

        def is_number(name: str) -> bool:
            key = header_key(name)
            return key not in words and (key in numbers or key in SCORE or name.casefold().startswith(prefix))

        return Expected(
            names=keys(*TRUTH, *PRED, *SCORE, *self.taken),
            is_number=is_number,
            is_label=lambda name: header_key(name) in labels,
            labels_may_be_empty=bool(self.label_separator),
        )
