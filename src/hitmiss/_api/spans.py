"""The entry point for spans of text."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec.structs import replace

from hitmiss._api.classify import named_columns
from hitmiss._api.evaluation import Evaluation
from hitmiss._api.runs import finished, options_of
from hitmiss._api.types import AnyThreshold, ClassList, ClassMap, ClassNames, PerItem, TableSource
from hitmiss._core.messages import InputError, Note, quoted, some
from hitmiss._core.provenance import Provenance
from hitmiss._core.run import Run
from hitmiss._io.files import Reading
from hitmiss._io.meta import grouped_by, with_meta
from hitmiss._io.side_files import class_filter, read_names
from hitmiss._io.spans.loading import read_documents
from hitmiss._options import Options
from hitmiss._tasks.spans.documents import TEXT, Documents
from hitmiss._tasks.spans.extractor import LEVELS, Extractor

SpanSource: TypeAlias = TableSource | Iterable[Any]
FEWEST_UNSHARED = 5  # spans on each side. With fewer, a model may give no true class by chance.


def spans(
    truth: SpanSource,
    pred: SpanSource | None = None,
    *,
    match: Literal["exact", "overlap"] | None = None,
    threshold: AnyThreshold = None,
    names: ClassNames | None = None,
    text: str | PerItem | None = None,
    ids: str | PerItem | None = None,
    groups: str | PerItem | None = None,
    meta: TableSource | None = None,
    keep_columns: str | Iterable[str] | None = None,
    columns: Mapping[str, str] | None = None,
    zero_division: float | None = None,
    class_map: ClassMap | None = None,
    only: ClassList | None = None,
    exclude: ClassList | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Evaluate spans of text, such as named entities, personal data or a language model's extractions.

    Parameters
    ----------
    truth, pred : path, list, array or data frame
        A CoNLL, JSON or table file; or for each document a list of tags, of their numbers or of spans, a record that
        holds one, or a spaCy Doc. A span is (start, end, label), or a dict as a Hugging Face pipeline gives it.
        Offsets count Unicode characters, and the end is not included. Without `pred`, `truth` holds both sides.
    match : "exact" or "overlap", default "exact"
        Whether a true positive needs both ends of a true span of its class, or only a character of it.
    threshold : float, dict or path, optional
        A span counts when its score is at least this; or one for each class. By default every span counts.
    names : path, list or dict, optional
        The tag of each number, such as a model's `id2label`. Tokens whose true number is -100 are left out, and a
        row of logits stands for its highest.
    text : str or list, optional
        The field that holds the text or the tokens; or those of each document. Errors are shown in it.
    ids : str or array_like, optional
        The field that pairs the documents, by default "id"; or a name for each.
    groups : str or array_like, optional
        Marks documents that are not independent, such as the sentences of one article: a field, or a value for each.
    meta : path, data frame or dict of columns, optional
        A table with a row for each id, whose columns serve `groups` and `Evaluation.by`.
    keep_columns : list of str or str, optional
        Fields to show with each error, as "item_NAME". One string is split on commas.
    columns : dict, optional
        Under "truth" and "pred", the field that holds that side; in a CoNLL file, the column's number from 1.
    zero_division : 0 or 1, optional
        The value of a ratio that is 0/0. By default it is undefined: NaN.
    class_map : path, dict or list of pairs, optional
        Renames or merges classes on both sides.
    only, exclude : list or str, optional
        Keep only the spans of these classes, or drop them. One string is split on commas.
    encoding : str, optional
        The encoding of the files, where it is recognised wrongly.

    Returns
    -------
    Evaluation
        Precision, recall and F1, overall and by class, and each error with its cause. Its confidence intervals take
        documents as the independent units.

    Raises
    ------
    InputError
        If a sentence's two lists of tags differ in length, or offsets do not fit their text.

    Examples
    --------
    >>> import hitmiss
    >>> truth = [["B-PER", "I-PER", "O", "B-LOC"]]
    >>> pred = [["B-PER", "O", "O", "B-LOC"]]
    >>> hitmiss.spans(truth, pred).summary["recall"], hitmiss.spans(truth, pred, match="overlap").summary["recall"]
    (0.5, 1.0)
    """
    keywords = dict(locals())
    named = named_columns(keywords.pop("columns") or {})
    return Evaluation(run_of_spans(options_of(keywords).replace(**named)))


def run_of_spans(options: Options) -> Run:
    reading = Reading(options.encoding)
    return run_of_documents(read_documents(options, reading).with_notes(reading.notes), options)


def run_of_documents(data: Documents, options: Options) -> Run:
    match = options.match or "exact"
    if match not in LEVELS:
        raise InputError(f"{Options.match} must be exact or overlap, but is {quoted(match)}.")
    reading, items = Reading(options.encoding), data.items
    wanted = class_filter(options, reading)
    if options.meta is not None:
        items = with_meta(items, options.meta, None, reading)
    if isinstance(options.groups, str):
        items = grouped_by(items, options.groups)
    data = replace(data.with_items(items).filtered(wanted), match=match).with_notes(reading.notes)
    data = data.with_notes(unshared_classes(data))
    provenance = Provenance("spans").with_options(options)
    run = Run(Extractor(data), wanted=wanted, provenance=provenance, text_column=TEXT if data.texts else None)
    if options.names is not None:
        run = replace(run, class_names=read_names(options.names, reading))
    return finished(run, options.without(Options.text))


def unshared_classes(data: Documents) -> list[Note]:
    """Refuses where the sides share none."""
    true, predicted = ([data.classes[label] for label in np.unique(side.label)] for side in (data.truth, data.pred))
    is_respelled = {name.casefold() for name in true} & {name.casefold() for name in predicted}
    if set(true).isdisjoint(predicted) and (is_respelled or min(len(data.truth), len(data.pred)) >= FEWEST_UNSHARED):
        raise InputError(
            f"The true spans ({some(true)}) and the predicted ones ({some(predicted)}) share no class. Join their "
            f"names with {Options.class_map}, or name the right columns with {Options.truth_column} and "
            f"{Options.pred_column}."
        )
    only_true, only_predicted = (sorted(set(x) - set(y)) for x, y in ((true, predicted), (predicted, true)))
    message = (
        f"Only the truth has {some(only_true)}, and only the predictions have {some(only_predicted)}. "
        f"If those are two names for one class, join them with {Options.class_map}."
    )
    return [Note("unshared_classes", message)] if only_true and only_predicted else []
