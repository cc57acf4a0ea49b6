"""Each option is declared once. The command, Python's keywords and the messages all agree with that table."""

import ast
import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import hitmiss
from hitmiss._options import Options, Role
from hitmiss._options.table import COLUMN_KEYS, COMMANDS, without_foreign_remedies

SOURCE = Path(hitmiss.__file__).parent
FLAGS = {option.flag: option for option in Options.table() if option.flag}
ENTRY_POINTS = {
    "classify": hitmiss.classify,
    "detect": hitmiss.detect,
    "segment": hitmiss.segment,
    "spans": hitmiss.spans,
}
# In Python, these go to the method that uses them, or come with the arrays.
LATER = {"classify": {"meta", "images"}, "detect": {"text"}, "segment": {"text"}, "spans": set()}


def texts_in(path):
    """Every string but the docstrings, since a message is often put together far from where it is raised."""
    module = ast.parse(path.read_bytes())
    docstrings = {id(each.value) for each in ast.walk(module) if isinstance(each, ast.Expr)}
    constants = [each for each in ast.walk(module) if isinstance(each, ast.Constant) and id(each) not in docstrings]
    return [each.value for each in constants if isinstance(each.value, str)]


def test_only_the_table_spells_an_option():
    spelled = {
        (path.name, flag)
        for path in SOURCE.rglob("*.py")
        if "_options" not in path.parts
        for text in texts_in(path)
        for flag in re.findall(r"(?<![^\s(])--[a-z][a-z0-9-]*", text)
    }
    assert spelled == {("parser.py", "--help"), ("parser.py", "--version")}


def test_the_flags_in_help_and_in_the_page_are_real():
    texts = [option.help for option in Options.table()]
    texts += [re.sub(r'style="[^"]*"|(?s:<style.*</style>)', "", path.read_text()) for path in SOURCE.rglob("*.html")]
    named = {flag for text in texts for flag in re.findall(r"(?<![^\s>])--[a-z][a-z0-9-]*", text)}
    assert "--threshold" in named and named <= FLAGS.keys()


@pytest.mark.parametrize("option", FLAGS.values(), ids=FLAGS)
def test_python_spells_an_option_as_a_real_keyword_or_method(option):
    classes = (hitmiss.Evaluation, hitmiss.Explanation)
    methods = {name: method for each in classes for name, method in inspect.getmembers(each, inspect.isfunction)}
    functions = [*ENTRY_POINTS.values(), hitmiss.from_matrix, hitmiss.Counts, *methods.values()]
    functions += [hitmiss.plan, hitmiss.sample]
    keywords = {name for each in functions for name in inspect.signature(each).parameters}
    spellings = {
        "from_matrix()",
        *(f".{name}()" for name in methods),
        *(f'columns={{"{x}": ...}}' for x in COLUMN_KEYS),
    }
    spelled = str(hitmiss.InputError(str(option)))
    keyword, _, value = spelled.partition("=")
    is_keyword = (keyword in keywords or option.role is Role.ANALYSIS) and value == ("True" if option.is_switch else "")
    assert spelled in spellings or is_keyword or option.name in ("full", "markdown", "save_thresholds")


@pytest.mark.parametrize("command", ENTRY_POINTS)
def test_an_entry_point_takes_its_command_s_options_with_their_defaults(command):
    keywords = ENTRY_POINTS[command].__kwdefaults__
    of_input = [x for x in Options.table() if command in x.commands and x.role in (Role.READING, Role.RUNNING)]
    assert {x.name for x in of_input if not x.python} - LATER[command] - keywords.keys() == set()
    for name in keywords.keys() - {"columns"}:
        assert keywords[name] in (None, Options.named(name).default)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_only_what_the_command_takes(cli, command):
    listed = set(re.findall(r"^  (--?[\w-]+)(?: |$)", cli(command, "--help").out, re.M))
    assert listed == {flag for flag, option in FLAGS.items() if command in option.commands}


@pytest.mark.parametrize("option", ["--images x", "--threshold 0.5", "--by site", "--errors errors.csv"])
def test_counts_says_which_commands_take_another_s_option(cli, option):
    assert option.split()[0] not in cli("counts", "--help").out
    result = cli("counts", "--tp", 1, "--fp", 1, "--fn", 1, *option.split())
    assert result.status == 2 and f"does not take {option.split()[0]!r}. That needs the items" in result.err
    assert "is for classify, detect" in result.err


@pytest.mark.parametrize(
    ("text", "in_command", "in_python"),
    [
        (f"Name it with {Options.positive}.", "Name it with --positive.", "Name it with positive=."),
        (Options.positive("'a b'"), "--positive 'a b'", "positive='a b'"),
        (
            f"{Options.scores}, {Options.score_prefix}",
            "--score, --score-prefix",
            'scores=, columns={"score_prefix": ...}',
        ),
        (Options.class_offset(-1), "--class-offset -1", "class_offset=-1"),
        (Options.pred_box_format("xyxy"), "--pred-box-format xyxy", 'pred_box_format="xyxy"'),
        (f"{Options.ids}; {Options.logits}", "--id; --logits", "ids=; logits=True"),
        (f"{Options.logits.subject} is False", "--logits is False", "logits= is False"),
        (f"Make one with {Options.save}.", "Make one with --save.", "Make one with .save()."),
    ],
    ids=lambda text: "" if "\0" in text else text,
)
def test_a_reference_is_worded_for_the_command_or_for_python(text, in_command, in_python):
    error = hitmiss.InputError(text)
    assert (error.message, str(error), error.args) == (in_command, in_python, (in_python,))


def test_python_is_told_how_to_move_the_threshold():
    with pytest.raises(hitmiss.InputError, match=re.escape("Give one with .at(threshold).")):
        hitmiss.classify([0, 1], scores=[-2.0, 3.0]).errors()


def test_a_remedy_that_the_command_lacks_is_left_out():
    message = f"No boxes. Add them, or give {Options.shape}. Use {Options.protocol}. Or give {Options.names}."
    assert (
        hitmiss.InputError(without_foreign_remedies(message, "pick")).message == "No boxes. Add them. Or give --names."
    )
    assert without_foreign_remedies(message, "detect") == message


@pytest.mark.parametrize("label", ["--score", "use --logits now", "it's --save", "'a' \"b\" --id x", "\\ --id \\"])
def test_a_label_that_looks_like_an_option_is_untouched(label):
    with pytest.raises(hitmiss.InputError, match=f"^positive={re.escape(repr(label))} is not one of the labels"):
        hitmiss.classify(["a", "b"], scores=[0.1, 0.9], positive=label)


@pytest.mark.parametrize("path", ["--score.csv", "--logits/a.csv", "runs/--save", "a--id", "run --top-k_5/a.csv"])
def test_a_path_that_looks_like_an_option_is_untouched(path):
    with pytest.raises(hitmiss.InputError, match=re.escape(path)):
        hitmiss.classify(path)


def test_the_command_names_the_option_and_python_the_keyword(cli):
    Path("scores.csv").write_text("truth,score\nham,0.1\nspam,0.9\n")
    assert "--positive" in cli("classify", "scores.csv").err
    with pytest.raises(hitmiss.InputError, match="positive=") as caught:
        hitmiss.classify("scores.csv")
    assert "--" not in str(caught.value)


def test_an_error_keeps_both_spellings_between_processes():
    error = hitmiss.InputError(f"Name it with {Options.positive}.")
    error.add_note("in part 3")
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.message, copy.args, copy.__notes__) == (error.message, error.args, ["in part 3"])


@pytest.mark.parametrize(
    ("name", "remedy"), [("intervls", "Did you mean 'intervals'"), ("treshold", ".at("), ("threshold", ".at(")]
)
def test_an_unknown_option_gets_a_suggestion(name, remedy):
    with pytest.raises(hitmiss.InputError, match=f"Unknown option '{name}'.*{re.escape(remedy)}"):
        hitmiss.classify([0, 1], [0, 1]).to_dict(**{name: 1})


@pytest.mark.parametrize("name", ["best_f1", "best_youden", "intervals", "calibration", "explain", "require"])
@pytest.mark.parametrize("value", [np.array([1, 0]), 0.5, [1, 0]])
def test_a_switch_or_a_rule_of_another_type_is_refused(name, value):
    with pytest.raises(hitmiss.InputError, match=f"{name}="):
        hitmiss.classify([1, 0], scores=[0.9, 0.1]).to_dict(**{name: value})


def test_rules_may_come_as_an_array():
    found = hitmiss.classify([1, 0], [1, 0]).to_dict(require=np.array(["recall > 0", "fp > 0"]))
    assert [each["passed"] for each in found["requirements"]] == [True, False]


@pytest.mark.parametrize(
    "name", ["logits", "lower_is_positive", "drop_missing", "ignore_case", "multilabel", "max_fpr"]
)
def test_an_array_as_a_setting_of_classify_is_refused(name):
    with pytest.raises(hitmiss.InputError, match=f"{name}="):
        hitmiss.classify([1, 0], scores=[0.9, 0.1], **{name: np.array([2.0, -1.0])})
