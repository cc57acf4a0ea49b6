"""Saves and restores how the input was read. Formats 1 and 2 kept that as text, which is parsed here and only here."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from hitmiss._core.messages import InputError
from hitmiss._core.provenance import Provenance
from hitmiss._io.files import Reading
from hitmiss._io.saved import schema
from hitmiss._io.side_files import read_names
from hitmiss._options import Option, Options, Role
from hitmiss._options.table import COLUMN_KEYS

READING = {option.name: option for option in Options.table() if option.role is Role.READING}
PARTS_JOINED_BY = ", "


def write_provenance(provenance: Provenance) -> schema.Provenance:
    return schema.Provenance(
        command=provenance.command,
        options=dict(provenance.options.given),
        files=dict(provenance.files),
        disputed=provenance.disputed,
        truth_format=provenance.truth_format,
        columns_used=provenance.columns_used,
    )


def read_provenance(manifest: schema.Manifest, command: str) -> Provenance:
    saved = manifest.provenance
    if saved is None:
        return from_texts(manifest.inputs, command)
    for name, value in saved.options.items():
        if not fits(READING[name], value):
            raise ValueError(f"the option {name} is {value!r}")
    options = Options(saved.options)
    return Provenance(saved.command, options, saved.files, saved.disputed, saved.truth_format, saved.columns_used)


def fits(option: Option[Any], value: object) -> bool:
    if option.choices:
        return value in option.choices
    if option.is_switch or option.parse is int:
        return isinstance(value, int)
    return isinstance(value, str) or option.name not in (*(each.name for each in COLUMN_KEYS.values()), "encoding")


def from_texts(texts: dict[str, str], command: str) -> Provenance:
    by_key = COLUMN_KEYS | READING
    given = {by_key[key]: text for key, text in texts.items() if key in by_key}
    if both := given.pop(Options.box_format, None):
        given = {Options.truth_box_format: both, Options.pred_box_format: both} | given
    settings, disputed = {}, []
    for option, text in given.items():
        try:
            settings[option.name] = parsed(option, text)
        except ValueError:
            disputed.append(option.name)
    files = {name: paths for name, option in READING.items() if option.reads and (paths := paths_among(texts, name))}
    used = tuple(filter(None, texts.get("columns_used", "").split(PARTS_JOINED_BY)))
    return Provenance(command, Options(settings), files, tuple(disputed), texts.get("truth_read_as"), used)


def parsed(option: Option[Any], text: str) -> object:
    """Raises ValueError where merged parts differed, since their texts were then joined."""
    value = {"True": True, "1": True}.get(text, text) if option.is_switch else option.parse(text)
    if not fits(option, value):
        raise ValueError(text)
    return value


def paths_among(texts: dict[str, str], name: str) -> tuple[str, ...]:
    """Only the truth's path was kept in full. It tells from which folder the others started."""

    def listed(key: str) -> list[str]:
        text = texts.get(key, "")
        return [text] if os.path.exists(text) else list(filter(None, text.split(PARTS_JOINED_BY)))

    truths = listed("truth_path")
    if name == "truth" and truths:
        return tuple(truths)
    depths = {len(Path(os.path.normpath(path)).parts) for path in listed("truth")}
    folders = {Path(), *(Path(*Path(truth).parts[:-depth]) for truth in truths for depth in depths if depth)}
    paths = [os.path.abspath(folder / path) for folder in sorted(folders) for path in listed(name)]
    return tuple(dict.fromkeys(list(filter(os.path.exists, paths)) or paths))


def names_of_format_1(provenance: Provenance) -> dict[str, str]:
    """That format kept only where the names of the class numbers were."""
    file = provenance.file(Options.truth_names) or provenance.file(Options.names)
    with suppress(InputError):
        if os.path.isfile(file):
            return read_names(file, Reading(provenance.options.encoding))
    return {}
