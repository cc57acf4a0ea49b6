"""Blocks as Markdown for a pull request; and blocks or a whole page as HTML for a notebook."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from hitmiss._core.frozen import Frozen
from hitmiss._report.blocks import Block, Heading, Lines
from hitmiss._report.terminal import printable

# Besides markup: what a code host would turn into a mention, a reference, a link, an emoji or a formula.
MARKUP = re.compile(r"[\\`*\[\]<>|~$&#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")
ZERO_WIDTH_SPACE = "\u200b"
HEIGHT = 800  # pixels


def literal(text: str) -> str:
    return MARKUP.sub(escaped, printable(text))


def escaped(mark: re.Match[str]) -> str:
    if mark[0] in "@#":  # a backslash alone does not prevent a mention or a reference
        return f"\\{mark[0]}{ZERO_WIDTH_SPACE}"
    return f"\\{mark[0]}"


def list_marker(block: Lines) -> str:
    if block.numbered:
        return "1. "
    return "- " if len(block.lines) > 1 else ""


def markdown(blocks: Iterable[Block]) -> str:
    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    pieces = []
    for block in blocks:
        if isinstance(block, Heading):
            pieces.append(f"### {literal(block.text)}")
        elif isinstance(block, Lines):
            lead, lines = list_marker(block), []
            for line, details in block.with_details():
                lines += [lead + literal(line), *(f"   - {literal(detail)}" for detail in details)]
            pieces.append("\n".join(lines))
        else:
            header, *rows = (row(map(literal, cells)) for cells in (block.header, *block.rows))
            rule = row(":--" if column < block.text_columns else "--:" for column in range(len(block.header)))
            pieces.append("\n".join([header, rule, *rows]))
    return "\n\n".join(pieces)


def html(blocks: Iterable[Block]) -> str:
    def text(value: str) -> str:
        return escape(printable(value))

    def row(tag: str, cells: Sequence[str], names: int) -> str:
        sides = ("left" if column < names else "right" for column in range(len(cells)))
        tags = (f'<{tag} style="text-align:{side}">{text(x)}</{tag}>' for x, side in zip(cells, sides, strict=True))
        return f"<tr>{''.join(tags)}</tr>"

    def entry(line: str, details: Sequence[str]) -> str:
        points = "".join(f"<li>{text(detail)}</li>" for detail in details)
        return f"<li>{text(line)}<ul>{points}</ul></li>" if details else f"<li>{text(line)}</li>"

    pieces = []
    for block in blocks:
        if isinstance(block, Heading):
            pieces.append(f"<h4>{text(block.text)}</h4>")
        elif isinstance(block, Lines) and block.numbered:
            pieces.append(f"<ol>{''.join(entry(*each) for each in block.with_details())}</ol>")
        elif isinstance(block, Lines):
            pieces.append(f"<p>{'<br>'.join(map(text, block.lines))}</p>")
        else:
            body = "".join(row("td", cells, block.text_columns) for cells in block.rows)
            head = row("th", block.header, block.text_columns)
            pieces.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
    # The classes keep a notebook from typesetting a label that holds dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'


class InlinePage(Frozen):
    """The page lies in a frame, so that its styles and the notebook's leave each other alone."""

    page: str

    def _repr_html_(self) -> str:
        style = f"width: 100%; height: {HEIGHT}px; border: 0; resize: vertical"
        return f'<iframe title="hitmiss report" style="{style}" srcdoc="{escape(self.page)}"></iframe>'

    def __repr__(self) -> str:
        return "<A hitmiss report. A notebook shows it; elsewhere, give report() a path.>"
