"""Refuses an output that would overwrite an input, or that the same command would read as an input next time."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._io import image_files
from hitmiss._io.files import is_glob, is_path
from hitmiss._io.side_files import YAML_SUFFIXES
from hitmiss._options import Option, Options, Reads, Role

# What is read from a folder of labels, by command. Every file in a classifier's folder is a part of its table.
LABEL_SUFFIXES = (".txt", ".xml", ".json", ".parquet")
TEST_SET_SUFFIXES = {"classify": None, "segment": (".npy", *image_files.SUFFIXES)}


@dataclass
class Inputs:
    files: list[str] = field(default_factory=list)
    globs: list[str] = field(default_factory=list)
    folders: list[tuple[str, Sequence[str] | None]] = field(default_factory=list)  # with the suffixes read; None is any

    def add_labels(self, source: str, suffixes: Sequence[str] | None) -> None:
        if is_glob(source):
            self.globs.append(source)
            for match in glob.iglob(source, recursive=True):
                self.add(match, suffixes or LABEL_SUFFIXES)
        else:
            self.add(source, suffixes)
        if source.lower().endswith(YAML_SUFFIXES):
            from hitmiss._io.annotations.yolo_yaml import named_paths

            for named in named_paths(source):
                self.add(str(named), (".txt", *image_files.SUFFIXES))

    def add(self, path: str, suffixes: Sequence[str] | None = ()) -> None:
        if os.path.isfile(path):
            self.files.append(path)
        elif suffixes != () and os.path.isdir(path):
            self.folders.append((path, suffixes))


def require_safe_outputs(options: Options, command: str) -> None:
    """Refuses if a file that the options write is, or would become, one that they read."""
    outputs = {option: os.fspath(path) for option, path in options.stated().items() if option.writes is not None}
    if not outputs:
        return
    inputs = inputs_among(options, command)
    written_by: dict[str, Option[Any]] = {}
    for option, path in outputs.items():
        if not path:
            raise InputError(f"{option} needs a name, but was given an empty one.")
        other = written_by.setdefault(os.path.realpath(path), option)
        if other is not option:
            raise InputError(f"{option} would overwrite {path}, which is also {other}. Choose another name.")
        updates_saved = option is Options.save and any(same_file(path, each) for each in texts(options.saved))
        if not updates_saved:
            require_apart(option, path, inputs)


def require_inputs_spared(run: Run, options: Options) -> None:
    """The same for an evaluation that exists already: also against the files that it was made from."""
    require_safe_outputs(options, "")
    files = {**run.provenance.files, "images": (*run.provenance.files.get("images", ()), run.image_files)}
    outputs = {option.name: value for option, value in options.stated(Role.WRITING).items()}
    require_safe_outputs(Options(files, saved=run.opened_from, **outputs), run.provenance.command)


def inputs_among(options: Options, command: str) -> Inputs:
    inputs = Inputs()
    for option, value in options.stated().items():
        for text in texts(value) if option.reads else ():
            if option in (Options.truth, Options.pred):
                inputs.add_labels(text, TEST_SET_SUFFIXES.get(command, LABEL_SUFFIXES))
            elif option is Options.model:
                inputs.add(text.rpartition(":")[0] if ".py:" in text else text, None)
            elif option.reads is Reads.LABELS:
                inputs.add_labels(text, LABEL_SUFFIXES)
            else:
                inputs.add(text, image_files.SUFFIXES if option.reads is Reads.IMAGES else ())
    return inputs


def texts(value: object) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [os.fspath(each) for each in values if is_path(each)]


def require_apart(option: Option[Any], path: str, inputs: Inputs) -> None:
    if any(same_file(path, file) for file in inputs.files):
        raise InputError(f"{option} would overwrite {path}, which is also an input. Choose another name.")
    written = {Path(path).suffix.lower(), *(option.writes or ())}
    for folder, read in inputs.folders:
        if (read is not None and written.isdisjoint(read)) or not holds(folder, path):
            continue
        if os.path.isfile(path):
            raise InputError(
                f"{option} would overwrite {path}, which is an input in the folder {folder}. Choose a place outside it."
            )
        raise InputError(
            f"{option} {path} lies in the input folder {folder}, so it would be read as data next time. "
            "Choose a place outside it."
        )
    for pattern in inputs.globs:
        if any(matches(pattern, new) for new in created_by(path)):
            raise InputError(
                f"{option} {path} matches the input {pattern}, so it would be read as data next time. "
                "Choose another name."
            )


def same_file(path: str | Path, other: str | Path) -> bool:
    try:
        return os.path.samefile(path, other)
    except (OSError, ValueError):
        return False


def holds(folder: str, path: str) -> bool:
    """Whether the path lies in the folder, or is what a link in the folder leads to."""
    for place in (Path(os.path.abspath(path)), Path(os.path.realpath(path))):
        if any(same_file(folder, each) for each in (place, *place.parents)):
            return True
    if not os.path.isfile(path):
        return False
    return any(same_file(path, each) for each in Path(folder).rglob(f"*{glob.escape(Path(path).suffix)}"))


def created_by(path: str) -> Iterator[Path]:
    """The file and the folders that writing it would bring into being."""
    place = Path(os.path.realpath(path))
    return (each for each in (place, *place.parents) if not os.path.exists(each))


def matches(pattern: str, path: Path) -> bool:
    """Whether `glob` would find this real path once it exists."""
    parts = Path(pattern).parts
    fixed = next(place for place, part in enumerate(parts) if glob.escape(part) != part)
    start = os.path.realpath(Path(*parts[:fixed]))
    return path.is_relative_to(start) and parts_match(parts[fixed:], path.relative_to(start).parts)


def parts_match(patterns: Sequence[str], names: Sequence[str]) -> bool:
    if not patterns:
        return not names
    if patterns[0] == "**":  # any number of folders
        return any(parts_match(patterns[1:], names[skipped:]) for skipped in range(len(names) + 1))
    return bool(names) and fnmatch(names[0], patterns[0]) and parts_match(patterns[1:], names[1:])
