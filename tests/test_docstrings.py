"""Every public name has a NumPy-style docstring that explains its parameters and its result, and an example that runs.

The examples may use `hitmiss` without importing it, and each runs in an empty folder.
"""

import doctest
import inspect
import re
from functools import cached_property

import pytest

import hitmiss
from hitmiss._options.table import ANALYSIS_KEYWORDS

NEVER_BUILT_BY_USERS = (hitmiss.Comparison, hitmiss.Evaluation, hitmiss.Explanation)


def public_members(owner):
    """Those that the package defines, which leaves out what comes from a base such as Mapping."""
    own_classes = [each for each in reversed(owner.__mro__) if each.__module__.startswith("hitmiss")]
    members = {name: member for each in own_classes for name, member in vars(each).items()}
    for name, member in members.items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            yield name, member
        elif inspect.isroutine(member):
            yield name, getattr(owner, name)


def public_names():
    for name in hitmiss.__all__:
        value = getattr(hitmiss, name)
        yield name, value
        if inspect.isclass(value):
            yield from ((f"{name}.{member_name}", member) for member_name, member in public_members(value))


PUBLIC = dict(public_names())


def sections_of(value):
    _summary, *parts = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.getdoc(value) or "", flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def explained_parameters(value):
    """An entry is a line such as `old, new : type`, with an indented explanation under it."""
    sections = sections_of(value)
    text = "".join(sections.get(title, "") for title in ("Parameters", "Other Parameters", "Attributes"))
    entries = re.findall(r"^([*\w][*\w, ]*)(?::.*)?\n +\S", text, re.M)
    return {name for entry in entries for name in re.findall(r"\w+", entry)}


def parameters_of(value):
    if not callable(value) or value in NEVER_BUILT_BY_USERS:
        return set()
    return set(inspect.signature(value).parameters) - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_explains_each_parameter_and_the_result(name):
    value = PUBLIC[name]
    assert value.__doc__
    explained, parameters = explained_parameters(value), parameters_of(value)
    if inspect.isroutine(value):
        keywords = set(ANALYSIS_KEYWORDS) if name == "Evaluation.to_dict" else set()
        if keywords:  # each is explained by name, in place of `**options`
            parameters = keywords
        assert explained - parameters - keywords == set()
        if inspect.signature(value).return_annotation is not None:
            assert sections_of(value).get("Returns", "").strip()
    assert parameters - explained == set()


def run_examples(name, namespace):
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]) or "", namespace, name, None, None)
    result = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(examples, clear_globs=False)
    assert result.attempted > 0
    assert result.failed == 0
    return examples.globs


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, owner = {"hitmiss": hitmiss}, name.partition(".")[0]
    if owner != name and "The examples of the methods go on from this one" in PUBLIC[owner].__doc__:
        namespace = run_examples(owner, namespace)
    run_examples(name, namespace)
