"""The look that all charts share, and the pieces of Vega-Lite that they are built from."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from hitmiss._core.json_values import plain
from hitmiss._report.formatting import short_names
from hitmiss._report.terminal import printable

Spec: TypeAlias = dict[str, Any]

WIDTH, HEIGHT, ROW = 310, 230, 22
POINTS_DRAWN = 300  # of a curve
NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")
FONT = "Helvetica, Arial, Liberation Sans, sans-serif"

# For light and dark pages. The hues are mostly Okabe and Ito's, which colour-blind readers can tell apart.
# Blue means right or better, and red wrong or worse, so neither is among the HUES that only tell lines apart.
PALETTE = {
    "paper": ("#ffffff", "#1b2027"),
    "ink": ("#1d2530", "#e7ebf0"),
    "muted": ("#5b6675", "#a0abb9"),
    "rule": ("#e2e6eb", "#323a45"),
    "blue": ("#0072b2", "#62b4ec"),
    "red": ("#b84d00", "#f59355"),
    "green": ("#009e73", "#3cc7a0"),
    "pink": ("#cc79a7", "#df9cc1"),
    "amber": ("#d9a400", "#e8c547"),
    "violet": ("#6a4fb3", "#a994e8"),
    "brown": ("#7a5c3e", "#c2a383"),
    "grey": ("#97a1ae", "#77828f"),
}
PAPER, INK, MUTED, RULE, BLUE, RED, *HUES = (light for light, _ in PALETTE.values())
GREEN, PINK, AMBER = HUES[:3]

DOT = {"type": "point", "filled": True, "size": 130, "opacity": 1, "stroke": PAPER, "strokeWidth": 2}
DASHED = {"color": MUTED, "strokeDash": [4, 4], "strokeWidth": 1}

LETTERING = {"labelColor": MUTED, "labelFontSize": 12, "titleColor": MUTED, "titleFontSize": 12, "titleFontWeight": 400}
CONFIG = {
    "font": FONT,
    "background": PAPER,
    "view": {"stroke": None},
    "title": {"anchor": "start", "color": INK, "fontSize": 15, "subtitleColor": MUTED, "offset": 12},
    "axis": LETTERING
    | {"gridColor": RULE, "domain": False, "ticks": False, "labelPadding": 6, "labelLimit": 0, "titlePadding": 8},
    "legend": LETTERING
    | {
        "orient": "bottom",
        "title": None,
        "columns": 3,
        "labelLimit": 0,
        "symbolStrokeWidth": 3,
        "symbolType": "stroke",
        "offset": 10,
    },
    "text": {"color": MUTED, "fontSize": 12},
}


def label_for(name: str) -> str:
    """Altair pastes a chart into a script element unescaped, so an unseen space keeps "</script>" from ending it."""
    return re.sub("<(?=[/!])", "<\u200b", name.translate(NOT_IN_XML))


def chart(
    title: str,
    subtitle: str,
    layers: Sequence[Spec],
    names: Sequence[str] = (),
    size: tuple[int, int] = (WIDTH, HEIGHT),
    longest_name: int = 32,
) -> Spec:
    """Marks refer to `names` by number, so that a user's text is never a key, a field or part of an expression."""
    return {
        "title": {"text": title, "subtitle": subtitle},
        "width": size[0],
        "height": size[1],
        "padding": 10,
        "params": [
            {"name": "names", "value": list(map(label_for, short_names(list(map(printable, names)), longest_name)))}
        ],
        "layer": list(layers),
        "config": CONFIG,
    }


def layer(mark: Spec, columns: Mapping[str, Any], name: str | None = None, /, **encoding: Spec) -> Spec:
    """`name` is how the report's script finds the mark."""
    cells = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*map(plain, cells), strict=True)]
    return {"data": {"values": rows}, "mark": mark, "encoding": encoding} | ({"name": name} if name else {})


def number(field: str, title: str | None, domain: Sequence[float], clamp: bool = True, **axis: Any) -> Spec:
    scale = {"domain": plain(list(domain)), "nice": False, "zero": False, "clamp": clamp}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": {"title": title, "tickCount": 5} | axis}


def share(field: str, title: str | None, least: float = 0) -> Spec:
    return number(field, title, (least, 1), format=".0%")


def named(field: str, title: str | None = None, **axis: Any) -> Spec:
    return {"field": field, "type": "ordinal", "axis": {"title": title, "labelExpr": "names[datum.value]"} | axis}


def coloured(field: str, colours: Sequence[str]) -> Spec:
    scale = {"domain": list(range(len(colours))), "range": list(colours)}
    legend = {"labelExpr": "names[datum.value]", "symbolOpacity": 1} if len(colours) > 1 else None
    return {"field": field, "type": "nominal", "scale": scale, "legend": legend}


def field(name: str, kind: str = "quantitative") -> Spec:
    return {"field": name, "type": kind}
