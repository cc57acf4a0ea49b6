"""Rules such as `cat.recall.low >= 0.9`, checked against the JSON of a result."""

import operator
import re
from collections.abc import Iterator, Mapping
from decimal import Context, Decimal
from typing import Any

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import DECIMAL
from hitmiss._core.messages import InputError, quoted, suggest
from hitmiss._options import Options

COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
RULE = re.compile(
    rf"(?P<path>.*)(?<![<>=!])(?P<sign>[<>=!]=|[<>])\s*(?P<bound>{DECIMAL.pattern})\s*(?P<percent>%?)", re.S
)
UNBOUNDED = Context(traps=[])
AVERAGES = ("macro", "micro", "weighted")
SYNONYMS = {
    "sensitivity": "recall",
    "tpr": "recall",
    "tnr": "specificity",
    "ppv": "precision",
    "f1_score": "f1",
    "auc": "roc_auc",
    "auroc": "roc_auc",
    "average_precision": "ap",
}
COMPLEMENTS = {"fnr": "recall", "fpr": "specificity"}
ALIASED = re.compile(rf"(.*\.|)({'|'.join([*SYNONYMS, *COMPLEMENTS])})((?:\.(?:low|high|old|new|change|p))*)", re.S)
FAILING = {"slices": "failing_slices", "robustness": "failing_steps"}
OTHER_END = {"low": "high", "high": "low"}


class Rule(Frozen):
    text: str
    path: str
    sign: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Rule":
        if not (found := RULE.fullmatch(text.strip())):
            raise InputError(
                f'{Options.require(quoted(text))} is not a rule. Write one such as "recall >= 0.9", in quotes.'
            )
        bound = float(Decimal(found["bound"]).scaleb(-2, UNBOUNDED) if found["percent"] else found["bound"])
        return cls(text, found["path"].strip(), found["sign"], bound)

    def paths_in(self, document: Mapping[str, Any]) -> dict[str, str]:
        """Where the rule is on every class, slice of a column, or step of robustness: the path for each of them."""
        parts = {"": document.get("classes", ())}
        parts |= {f"slices.{column}.": slices for column, slices in document.get("slices", {}).items()}
        for name, steps in document.get("robustness", {}).items():
            parts[f"robustness.{name}."] = steps
            parts.setdefault("robustness.", []).extend(f"{name}.{strength}" for strength in steps)
        for prefix, names in parts.items():
            if self.path.startswith(f"{prefix}*."):
                return {name: f"{prefix or 'classes.'}{name}{self.path[len(prefix) + 1 :]}" for name in names}
        return {}

    def check(self, by_metric: Mapping[str, Any], document: Mapping[str, Any]) -> dict[str, Any]:
        """A rule on every class or slice has the value of the one that does worst, and names those that fail."""
        if not (paths := self.paths_in(document)):
            value = value_at(self.path, by_metric)
            return {"rule": self.text, "value": value, "passed": self.holds_for(value)}
        values = {name: value_at(path, by_metric) for name, path in paths.items()}
        failing = {name: value for name, value in values.items() if not self.holds_for(value)}
        defined = [value for value in (failing or values).values() if value is not None]
        worst = max(defined, default=None) if self.sign.startswith("<") else min(defined, default=None)
        key = FAILING.get(self.path.partition(".")[0], "failing_classes")
        return {"rule": self.text, "value": worst, "passed": not failing, key: list(failing)}

    def holds_for(self, value: float | None) -> bool:
        return value is not None and COMPARISONS[self.sign](value, self.bound)

    @property
    def is_on_own_bound(self) -> bool:
        """Rather than on a metric, or on a bound of its change."""
        return self.path.endswith((".low", ".high")) and not self.path.endswith((".change.low", ".change.high"))

    def needs_resampling(self, values: Mapping[str, Any], document: Mapping[str, Any]) -> bool:
        paths = self.paths_in(document).values() or [self.path]
        return self.is_on_own_bound and any(value_at(path, values) is None for path in paths)


def value_at(path: str, values: Mapping[str, Any]) -> Any:
    """The metric that a path names, under its own key or another name of the field's."""
    if path in values:
        return values[path]
    if found := ALIASED.fullmatch(path):
        prefix, name, suffix = found.groups()
        if name in SYNONYMS and prefix + SYNONYMS[name] + suffix in values:
            return values[prefix + SYNONYMS[name] + suffix]
        if name in COMPLEMENTS and prefix + COMPLEMENTS[name] + suffix in values:
            return complement(prefix + COMPLEMENTS[name], suffix, values)
    aliases = [alias for alias, key in (SYNONYMS | COMPLEMENTS).items() if key in values]
    raise InputError(f"{Options.require}: there is no metric {quoted(path)}. {suggest(path, [*values, *aliases])}")


def complement(path: str, suffix: str, values: Mapping[str, Any]) -> float | None:
    """One minus a metric. Its bounds change places, and its change has the other sign."""
    stem, _, end = suffix.rpartition(".")
    value = values[f"{path}{stem}.{OTHER_END[end]}" if end in OTHER_END else path + suffix]
    if value is None or suffix == ".p":
        return value
    if suffix.startswith(".change"):
        return 0.0 - value
    return round(1 - value, 15)  # 1 - 0.95 is just above 0.05, and would fail "fpr <= 0.05"


def prefixed(sections: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each group of metrics with what a rule writes before them. Of two equal paths, the later stands."""
    classes = sections.get("classes", {})
    yield from ((f"{name}.", by_metric) for name, by_metric in classes.items())
    yield from ((f"classes.{name}.", by_metric) for name, by_metric in classes.items())
    for column, values in sections.get("slices", {}).items():
        yield from ((f"slices.{column}.{value}.", by_metric) for value, by_metric in values.items())
    yield from (
        (f"{name}.", sections[name]) for name in (*AVERAGES, "decision", "at_prevalence", "summary") if name in sections
    )
    yield "", sections.get("summary", {})


def gated_values(result: Mapping[str, Any]) -> dict[str, Any]:
    """Every path that a rule may name. A bound that was not worked out is undefined."""
    values: dict[str, Any] = {}
    bounds = dict(prefixed(result.get("intervals", {})))
    for prefix, group in prefixed(result):
        for name, value in group.items():
            if value is None or isinstance(value, int | float):
                interval = (group.get("intervals") or bounds.get(prefix, {})).get(name, {})
                values |= {
                    prefix + name: value,
                    **{f"{prefix}{name}.{end}": interval.get(end) for end in ("low", "high")},
                }
    for column, gaps in result.get("gaps", {}).items():
        for name, gap in gaps.items():
            values[f"gaps.{column}.{name}"] = gap["difference"]
            values |= {f"gaps.{column}.{name}.{key}": gap[key] for key in ("difference", "low", "high", "p")}
    for name, steps in result.get("robustness", {}).items():
        for strength, changes in steps.items():
            values |= gated_group(f"robustness.{name}.{strength}.", changes)
    return values


def gated_changes(difference: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """A metric and its bounds are the new model's, so that a rule means what it does for one evaluation."""
    values = gated_values(new) | {name: value for name, value in difference.items() if isinstance(value, int)}
    for prefix, group in prefixed(difference):
        values |= gated_group(prefix, group)
    return values


def gated_group(prefix: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for name, change in changes.items():
        values[prefix + name] = change["new"]
        values |= {f"{prefix}{name}.{key}": change[key] for key in ("old", "new", "change", "p")}
        values |= {f"{prefix}{name}.change.{end}": change[end] for end in ("low", "high")}
    return values
