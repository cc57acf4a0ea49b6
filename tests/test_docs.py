"""Every example in the README and the docs runs. The blocks of a page share one folder and one namespace.

python           is run
console          each `$ hitmiss ...` is run, and every line shown under it must be in its output
csv NAME, ...    a block with a file name after its language is written to that file
sh, text         are only shown
"""

import ast
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *MANUAL]
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```$", re.M | re.S)


def words(text):
    return " ".join(text.split())


def run_console(text, cli):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text.replace("\\\n", ""), re.M):
        program, *arguments = shlex.split(command)
        assert program == "hitmiss"
        result = cli(*arguments)
        assert result.status == (2 if "error:" in shown else 1 if "FAILED" in shown else 0), (command, result.err)
        for line in shown.splitlines():
            assert line.strip() == "..." or words(line) in words(result.out + result.err), command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, cli):
    namespace = {"__name__": "example"}
    for language, name, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        elif language == "console":
            run_console(text, cli)
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"](docs/{page.name})" not in readme] == []


def note_codes():
    """The codes that the source gives as literals to `Note` or to a reader's `note`."""
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(ast.Name("Note") | ast.Attribute(attr="note"), [ast.Constant(str(code)), _, *_]):
                    yield code


def test_the_manual_lists_every_code_of_a_note():
    listed = (ROOT / "docs/interface.md").read_text(encoding="utf-8").partition("### Codes of the notes")[2]
    codes = set(note_codes())
    assert codes
    assert codes - set(re.findall(r"\w+", listed)) == set()
