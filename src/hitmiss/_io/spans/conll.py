"""CoNLL columns: a token a line, and an empty line after each sentence."""

import re
from collections.abc import Sequence

from hitmiss._core.messages import InputError, counted, quoted
from hitmiss._io.files import lines_of
from hitmiss._io.spans.side import Side
from hitmiss._io.spans.tags import TAG, are_tags
from hitmiss._options import Option, Options

ARTICLE = "-DOCSTART-"
CHUNKS = {"NP", "VP"}
FIELD = re.compile(r"[^ \t]+")  # a token may hold other spaces, such as a no-break one


class Conll:
    def __init__(self, name: str, text: str):
        self.name = name
        self.sentences: list[list[list[str]]] = []  # by sentence, token and column
        self.first_lines: list[int] = []
        self.articles: list[int] = []
        article, is_open = 0, False
        for number, line in enumerate(lines_of(text), 1):
            fields = FIELD.findall(line)
            if not fields or fields[0] == ARTICLE or (not is_open and is_remark(fields, number)):
                article, is_open = article + (ARTICLE in fields), False
                continue
            if not is_open:
                self.sentences.append([])
                self.first_lines.append(number)
                self.articles.append(article)
            self.sentences[-1].append(line.rstrip(" \t").split("\t") if "\t" in line.strip() else fields)
            is_open = True
        if not self.sentences:
            raise InputError(f"{name} holds no tagged token. Write a token a line, with its tag last.")
        self.width = len(self.sentences[0][0])
        for first, sentence in zip(self.first_lines, self.sentences, strict=True):
            for number, fields in enumerate(sentence, first):
                if len(fields) != self.width:
                    raise InputError(
                        f"{name}, line {number} has {counted(len(fields), 'column')}, but line {self.first_lines[0]} "
                        f"has {self.width}. Give every token all its tags, and part the columns by tabs."
                    )

    def column(self, place: int) -> list[list[str]]:
        return [[fields[place] for fields in sentence] for sentence in self.sentences]

    def classes_in(self, place: int) -> set[str]:
        tags = {fields[place].strip() for sentence in self.sentences for fields in sentence}
        return {tag[2:] for tag in tags} - {""} if are_tags(tags) else set()

    def place_of(self, stated: str | None, option: Option[str | None], default: int) -> int:
        if stated is None:
            return default
        if not (stated.isdecimal() and 1 <= int(stated) <= self.width):
            raise InputError(f"{self.name} has no column {quoted(stated)}. Give {option} a number up to {self.width}.")
        return int(stated) - 1

    def truth_place(self, stated: str | None, holds_both: bool) -> int:
        last = self.width - 1
        if stated is None and holds_both and (last < 1 or not TAG.fullmatch(self.sentences[0][0][last - 1])):
            raise InputError(f"{self.name} has one column of tags. Give the predictions too, last or in a second file.")
        if stated is None and not holds_both and last and self.classes_in(last) & self.classes_in(last - 1):
            raise InputError(
                f"The last two columns of {self.name} both hold such tags. "
                f"Give the number of the true one, such as {Options.truth_column(last)}. "
                "In a training set, keep only that one."
            )
        if stated is None and holds_both and self.classes_in(last - 1) - self.classes_in(last) >= CHUNKS:
            raise InputError(
                f"{self.name} holds chunks and entities, as CoNLL-2003 does, and no predictions. "
                "Give them too, last or in a second file."
            )
        return self.place_of(stated, Options.truth_column, last - holds_both)

    def side(self, place: int) -> Side:
        is_numbered = self.width > 2 and all(x[0][0] == "1" for x in self.sentences) and counts_up(self.sentences[0])
        tokens = self.column(1 if is_numbered else 0)
        has_tokens = place > 0 and not are_tags(token for sentence in tokens for token in sentence)
        return Side(
            name=self.name,
            cells=self.column(place),
            places=self.first_lines,
            unit="the sentence at line",
            tokens=tokens if has_tokens else None,
            articles=self.article_names(tokens) if len(set(self.articles)) > 1 else None,
            key=place,
        )

    def article_names(self, tokens: Sequence[Sequence[str]]) -> list[str]:
        """With their first words, so that those of merged parts stay apart."""
        names: dict[int, str] = {}
        return [
            names.setdefault(x, f"{x}: {' '.join(words[:8])}") for x, words in zip(self.articles, tokens, strict=True)
        ]


def is_remark(fields: Sequence[str], line: int) -> bool:
    """A comment above a sentence, or a header."""
    is_header = line == 1 and fields[0].lower() in ("token", "tokens", "word", "words", "text")
    return (fields[0].startswith("#") or is_header) and not TAG.fullmatch(fields[-1])


def counts_up(sentence: Sequence[Sequence[str]]) -> bool:
    return all(fields[0] == str(number) for number, fields in enumerate(sentence, 1))
