"""Refuses an output that would overwrite an input, or that the same command would read as an input next time."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from hitmiss._core.abilities import BoxTask
from hitmiss._core.messages import InputError
from hitmiss._core.pixels import PixelTask
from hitmiss._core.run import Run
from hitmiss._io import pictures
from hitmiss._io.files import PathLike, is_glob, is_path
from hitmiss._io.recorded import PATH_KEYWORDS, paths_of
from hitmiss._io.side_files import YAML_SUFFIXES

LABEL_SUFFIXES = (".txt", ".xml", ".json", ".parquet")
MASK_SUFFIXES = (".npy", *pictures.SUFFIXES)
# Any argument that names a file is protected. These may also name a folder, and the first two kinds a glob.
TABLE_ARGUMENTS = ("file", "pred_file")
LABEL_ARGUMENTS = (*TABLE_ARGUMENTS, "truth", "pred", "train", "pool")
PICTURE_ARGUMENTS = ("images", "train_images", "pool_images")
# The outputs that may be folders, and the kinds of file that they put there.
FOLDER_OUTPUTS = {"--plots": (".png", ".svg"), "--fixed-labels": (".txt", ".xml")}


@dataclass
class Inputs:
    files: list[str] = field(default_factory=list)
    globs: list[str] = field(default_factory=list)
    folders: list[tuple[str, Sequence[str]]] = field(default_factory=list)  # each with the suffixes that are read
    table_folders: list[str] = field(default_factory=list)  # every file in one is a part, whatever its suffix

    def add_labels(self, source: str, suffixes: Sequence[str]) -> None:
        if is_glob(source):
            self.globs.append(source)
            for match in glob.iglob(source, recursive=True):
                self.add(match, suffixes)
        else:
            self.add(source, suffixes)
        if source.lower().endswith(YAML_SUFFIXES):
            from hitmiss._io.annotations.yolo_yaml import named_paths

            for named in named_paths(source):
                self.add(str(named), (".txt", *pictures.SUFFIXES))

    def add(self, path: str, suffixes: Sequence[str] = ()) -> None:
        if os.path.isfile(path):
            self.files.append(path)
        elif suffixes and os.path.isdir(path):
            self.folders.append((path, suffixes))


def require_safe_outputs(outputs: Mapping[str, str], arguments: Mapping[str, object]) -> None:
    """`outputs` are paths by option, such as `--errors`. `arguments` are the rest of the command, by keyword."""
    if not outputs:
        return
    inputs = inputs_among(arguments)
    written_by: dict[str, str] = {}
    for option, path in outputs.items():
        if not path:
            raise InputError(f"{option} needs a name, but was given an empty one.")
        other = written_by.setdefault(os.path.realpath(path), option)
        if other != option:
            raise InputError(f"{option} would overwrite {path}, which is also {other}. Choose another name.")
        updates_saved = option == "--save" and any(same_file(path, each) for each in texts(arguments.get("saved")))
        if not updates_saved:
            require_apart(option, path, inputs)


def require_inputs_spared(run: Run, outputs: Mapping[str, PathLike | None], **more: object) -> None:
    """The same for the files that an evaluation was made from, which may be a saved one; and for `more`, by keyword."""
    wanted = {option: os.fspath(path) for option, path in outputs.items() if path is not None}
    if not wanted:
        return
    arguments: dict[str, object] = {name: paths_of(run, name) for name in PATH_KEYWORDS}
    arguments["images"] = [*paths_of(run, "images"), run.pictures]
    if PixelTask.of(run.task):
        arguments["command"] = "segment"
    elif not BoxTask.of(run.task):
        arguments["file"], arguments["pred_file"] = arguments.pop("truth"), arguments.pop("pred")
    require_safe_outputs(wanted, arguments | more)


def inputs_among(arguments: Mapping[str, object]) -> Inputs:
    inputs = Inputs()
    label_suffixes = MASK_SUFFIXES if arguments.get("command") == "segment" else LABEL_SUFFIXES
    for keyword, value in arguments.items():
        if keyword == "command":
            continue
        names_a_column = "file" in arguments and keyword in ("truth", "pred")
        for text in texts(value):
            if keyword in TABLE_ARGUMENTS and os.path.isdir(text):
                inputs.table_folders.append(text)
            elif keyword in LABEL_ARGUMENTS and not names_a_column:
                inputs.add_labels(text, label_suffixes)
            else:
                inputs.add(text, pictures.SUFFIXES if keyword in PICTURE_ARGUMENTS else ())
    return inputs


def texts(value: object) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [os.fspath(each) for each in values if is_path(each)]


def require_apart(option: str, path: str, inputs: Inputs) -> None:
    if any(same_file(path, file) for file in inputs.files):
        raise InputError(f"{option} would overwrite {path}, which is also an input. Choose another name.")
    written = {Path(path).suffix.lower(), *FOLDER_OUTPUTS.get(option, ())}
    at_risk = [folder for folder, read in inputs.folders if not written.isdisjoint(read)]
    for folder in (*inputs.table_folders, *at_risk):
        if not holds(folder, path):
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
