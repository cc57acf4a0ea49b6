"""Values as Python prints them, which is how pandas saves a cell that holds a list, an array or a tensor."""

import re

QUOTED = r"""'[^']*'|"[^"]*\""""
# Each keeps its first group. They are written so that Polars can apply them too.
WRAPPERS = (
    re.compile(rf"\b(?:np|numpy)\.(?:str_|bytes_|u?int\d+|float\d+)\(b?({QUOTED}|[^()]*)\)"),
    re.compile(r"\bnp\.(True|False)_"),
    re.compile(r"\b(?:[Aa]rray|tensor)\((\[[^()]*\]|-?\d[^(),]*|True|False)(?:,\s*\w+=[^()]*)?\)"),
    re.compile(rf"\btf\.Tensor\(b?({QUOTED}|[^(),]*), shape=\([\d, ]*\), dtype=\w+\)"),
)
COLLECTION = re.compile(r"(set)?[\[({].*[\])}]", re.S)
ELEMENT = re.compile(r"""'([^']*)'|"([^"]*)"|(?!set\(\)$)(?<!\w)([^\s,\[\](){}]+)""")


def unwrapped(text: str) -> str:
    """Without the names of types: `[np.int64(3)]` and `tensor([3], device='cuda:0')` are both `[3]`."""
    for wrapper in WRAPPERS:
        text = wrapper.sub(r"\1", text)
    return text


def scalar(text: str) -> str:
    """The value of a printed scalar such as `np.str_('cat')`. Any other text stays as it is."""
    if not text.endswith((")", "_")) or not any(wrapper.fullmatch(text) for wrapper in WRAPPERS):
        return text
    value = unwrapped(text)
    return value[1:-1] if re.fullmatch(QUOTED, value) else value


def is_collection(text: str) -> bool:
    return bool(COLLECTION.fullmatch(unwrapped(text)))


def elements(text: str) -> list[str]:
    """The elements of a printed list, tuple, set, array or tensor."""
    return ["".join(groups) for groups in ELEMENT.findall(unwrapped(text))]


def like(values: list[str], example: str) -> str:
    """A printed collection with the example's brackets, separator and quotation marks."""
    example = unwrapped(example)
    found = list(ELEMENT.finditer(example))
    opening, closing = (example[: found[0].start()], example[found[-1].end() :]) if found else ("[", "]")
    separator = example[found[0].end() : found[1].start()] if len(found) > 1 else ", "
    quote = found[0][0][0] if found else "'"

    def written(value: str) -> str:
        if quote not in "'\"" and ELEMENT.fullmatch(value):
            return value
        return f'"{value}"' if "'" in value or (quote == '"' and '"' not in value) else f"'{value}'"

    if opening == "{" and not values:
        return "set()"
    comma = "," if opening == "(" and len(values) == 1 else ""
    return opening + separator.join(map(written, values)) + comma + closing.lstrip(",")
