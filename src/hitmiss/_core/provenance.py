"""How an evaluation's input was read, so that a training set, a pool or the truth is read again in the same way."""

import glob
import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

from msgspec import field
from msgspec.structs import replace

from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError
from hitmiss._options import Option, Options, Role

Setting: TypeAlias = bool | int | float | str | tuple[str, ...] | dict[str, str]

LONGEST_LIST = 50  # of classes


class Provenance(Frozen):
    command: str = ""  # the one that reads such input, even if Python did
    options: Options = field(default_factory=Options)  # as they were stated, less any data in memory
    files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by option: its absolute paths or globs
    disputed: tuple[str, ...] = ()  # the options in which merged parts differ
    truth_format: str | None = None  # as it was recognised
    columns_used: tuple[str, ...] = ()

    def with_options(self, options: Options) -> "Provenance":
        settings, files = dict(self.options.given), dict(self.files)
        for option, value in options.stated(Role.READING).items():
            if (setting := as_setting(option, value)) not in (None, option.default):
                settings[option.name] = setting
            if paths := tuple(filter(None, map(absolute, paths_in(option, setting)))):
                files[option.name] = paths
        return replace(self, options=Options(settings), files=files)

    def file(self, option: Option[Any]) -> str:
        """The one file or folder that the option named, or ""."""
        paths = self.files.get(option.name, ())
        return paths[0] if len(paths) == 1 else ""

    def agreed(self, what: str, *needed: Option[Any]) -> Options:
        """The options, for reading `what` as the test set was read. Refuses if merged parts differ in a needed one."""
        for option in needed:
            if option.name in self.disputed:
                raise InputError(
                    f"The parts of this evaluation were read with different {option.subject}, so it is unknown how to "
                    f"read {what}. Use the part whose files have the same form, or write all parts in one form."
                )
        return self.options

    @classmethod
    def joined(cls, parts: Sequence["Provenance"]) -> "Provenance":
        """The provenance of merged parts. An option that names files then names those of every part."""
        settings: dict[str, Any] = {}
        files, disputed = {}, [name for part in parts for name in part.disputed]
        for option in Options.table():
            values = [part.options[option] for part in parts]
            if all(value == values[0] for value in values):
                settings[option.name] = parts[0].options.given.get(option.name)
            elif option.reads:
                settings[option.name] = tuple(dict.fromkeys(x for value in values for x in paths_in(option, value)))
            else:
                disputed.append(option.name)
            if paths := tuple(dict.fromkeys(path for part in parts for path in part.files.get(option.name, ()))):
                files[option.name] = paths
        formats = {part.truth_format for part in parts}
        return cls(
            parts[0].command,
            Options(settings),
            files,
            tuple(dict.fromkeys(disputed)),
            formats.pop() if len(formats) == 1 else None,
            tuple(dict.fromkeys(column for part in parts for column in part.columns_used)),
        )


def as_setting(option: Option[Any], value: Any) -> Setting | None:
    """None for data in memory, which is no setting."""
    if isinstance(value, bool):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if not isinstance(value, list | tuple | dict) or not value:
        return None
    if option in (Options.truth, Options.pred):
        are_shards = isinstance(value, list | tuple) and isinstance(value[0], str | os.PathLike) and absolute(value[0])
        return tuple(map(str, value)) if are_shards else None
    if option not in (Options.classes, Options.only, Options.exclude, Options.class_map) or len(value) > LONGEST_LIST:
        return None
    if option is Options.class_map:
        return {str(old): str(new) for old, new in dict(value).items()}
    return tuple(map(str, value))


def paths_in(option: Option[Any], setting: Setting | None) -> tuple[str, ...]:
    if not option.reads:
        return ()
    return (setting,) if isinstance(setting, str) else setting if isinstance(setting, tuple) else ()


def absolute(path: str | os.PathLike[str]) -> str:
    """The absolute form of a file, a folder or a glob, to find it from any working folder. Other text gives none."""
    if os.path.exists(path):
        return os.path.abspath(path)
    return os.path.join(glob.escape(os.getcwd()), path) if glob.has_magic(os.fspath(path)) else ""
