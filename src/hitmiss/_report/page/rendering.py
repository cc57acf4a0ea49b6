"""Fills a template, and puts the styles, the script and the charts inside the page."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hitmiss._report.blocks import Block, Heading, Lines
from hitmiss._report.charts import NO_ROOM, can_draw, svg_of
from hitmiss._report.charts.style import CONFIG, PALETTE, Spec
from hitmiss._report.outline import verdicts
from hitmiss._report.page.bundling import bundled
from hitmiss._report.terminal import printable
from hitmiss._version import __version__

STYLES = (
    "page.css",
    "summary.css",
    "threshold.css",
    "matrix.css",
    "list.css",
    "viewer.css",
    "overlays.css",
    "phone.css",
    "print.css",
)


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
