"""Fills a template, and puts the styles, the script and the charts inside the page.

Each module keeps its own scope. Only what our modules use is understood: `import { a, b } from "./name.js";` and
`export` in front of a function, a class or a constant.
"""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines
from hitmiss._report.charts import NO_ROOM, can_draw, svg_of
from hitmiss._report.charts.style import CONFIG, PALETTE, Spec
from hitmiss._report.outline import verdicts
from hitmiss._report.terminal import printable
from hitmiss._version import __version__

LIST_SHARE = 0.2  # of the size; images take what the list and the metrics leave
IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
EXPORT = re.compile(r"^export (?=(?:async function|function|class|const) (\w+))", re.MULTILINE)
STYLES = (
    "page.css",
    "summary.css",
    "threshold.css",
    "matrix.css",
    "list.css",
    "viewer.css",
    "overlays.css",
    "pairs.css",
    "phone.css",
    "print.css",
)


class PageOptions:
    """`arguments` are those of the command that writes the page, or None from Python."""

    def __init__(self, options: Options, arguments: Sequence[str] | None = None):
        self.path = options.report or "report.html"  # links to images start from its folder
        self.title, self.megabytes, self.arguments = options.title, options.report_size, arguments
        self.most_bytes = int(self.megabytes * 10**6)
        self.most_list_bytes = int(LIST_SHARE * self.most_bytes)


def scoped(name: str, joined: set[str]) -> Iterator[str]:
    """A module as a block, after the blocks of those that it imports."""
    if name in joined:
        return
    joined.add(name)
    source = (files(__package__) / "script" / name).read_text(encoding="utf-8")
    for _, imported in IMPORT.findall(source):
        yield from scoped(imported, joined)
    exported = ", ".join(EXPORT.findall(source))
    body = EXPORT.sub("", IMPORT.sub(r'const \1 = modules["\2"];', source))
    yield f'{{\n{body}modules["{name}"] = {{ {exported} }};\n}}'


@cache
def bundled(entry: str) -> str:
    return "\n".join(["const modules = {};", *scoped(entry, set())])


class Figure(NamedTuple):
    name: str
    title: str
    remark: str
    svg: Markup | None  # None where charts cannot be drawn


def figures_of(specs: Mapping[str, Spec | None]) -> dict[str, Figure]:
    """Drawn here and now, so that they print, and show where scripts are off. The page sets their titles."""

    def figure(name: str, spec: Spec) -> Figure:
        bare = {key: value for key, value in spec.items() if key != "title"}
        bare |= {"padding": 6, "config": CONFIG | {"aria": False, "background": None}}
        svg = Markup(svg_of(bare)) if can_draw() else None
        return Figure(name, spec["title"]["text"], spec["title"]["subtitle"], svg)

    return {name: figure(name, spec) for name, spec in specs.items() if spec}


def by_heading(blocks: Iterable[Block]) -> list[list[Block]]:
    """Each heading with what follows it."""
    sections: list[list[Block]] = []
    for block in blocks:
        if isinstance(block, Heading) or not sections:
            sections.append([])
        sections[-1].append(block)
    return sections


def requirements_of(document: Mapping[str, Any]) -> list[tuple[bool, str]]:
    found = document.get("requirements", ())
    return [(each["passed"], verdict) for each, verdict in zip(found, verdicts(found), strict=True)]


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.tests |= {"heading": lambda x: isinstance(x, Heading), "lines": lambda x: isinstance(x, Lines)}
    environment.globals["no_room_for_charts"] = NO_ROOM
    return environment


def rendered(template: str, entry: str | None = None, **content: Any) -> str:
    """`entry` is the module that starts the script, if the page has one."""
    script = bundled(entry) if entry else ""
    styles = ((files(__package__) / "styles" / name).read_text(encoding="utf-8") for name in STYLES)
    frame = {
        "style": Markup("\n".join(styles)),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "palette": PALETTE,
        "version": __version__,
    }
    return templates().get_template(template).render(frame | content)
