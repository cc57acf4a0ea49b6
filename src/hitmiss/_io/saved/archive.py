"""Writes and reads the zip, and refuses one that is cut off, damaged or from a later release."""

import os
import zipfile
import zlib
from typing import IO

import msgspec
import numpy as np
from msgspec.structs import replace

from hitmiss._core import limits
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._io.files import PathLike, shown
from hitmiss._io.nested_text import require_shallow
from hitmiss._io.saved.converters import read_run, write_run
from hitmiss._io.saved.members import ArrayReader, ArrayWriter
from hitmiss._io.saved.schema import FORMAT, VERSION, Header, Manifest
from hitmiss._io.writing import replacing
from hitmiss._options import Options

MANIFEST = "manifest.json"
# What zip and the parsers raise on damage, and what follows from a manifest that disagrees with its arrays.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    LookupError,
    TypeError,
    MemoryError,
)


def save(run: Run, path: PathLike) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        write(run, file)


def write(run: Run, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        manifest = write_run(run, ArrayWriter(archive))
        try:
            archive.writestr(zipfile.ZipInfo(MANIFEST), msgspec.json.encode(manifest, enc_hook=np.generic.item))
        except UnicodeError:
            raise InputError("A label or a path is not valid Unicode, so it cannot be saved. Rename it.") from None


def read(path: PathLike) -> Run:
    try:
        with open(path, "rb") as file:
            return replace(read_from(file, shown(path)), opened_from=os.path.abspath(path))
    except OSError as error:
        raise InputError(f"Cannot read {shown(path)}: {error.strerror}. Check the path.") from None


def read_from(file: IO[bytes], name: str) -> Run:
    if file.read(2) != b"PK":
        raise InputError(f"{name} is not a saved evaluation. Make one with {Options.save}.")
    try:
        room = max(file.seek(0, os.SEEK_END), limits.UNPACKED_BYTES)
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > room:
                raise InputError(f"{name} unpacks to more than the limit of {limits.UNPACKED_BYTES // 2**20} MB.")
            return run_in(archive, name)
    except InputError:
        raise
    except DAMAGE as error:
        cause = "it has no end" if "not a zip" in str(error) else str(error)
        raise InputError(f"{name} is cut off or damaged ({cause}). Copy or save it again.") from None


def run_in(archive: zipfile.ZipFile, name: str) -> Run:
    text = archive.read(MANIFEST) if MANIFEST in archive.namelist() else b""
    require_shallow(text, name)
    header = msgspec.json.decode(text, type=Header) if text else None
    if header is None or header.format != FORMAT:
        raise InputError(f"{name} is not a saved evaluation, or is damaged. Make one with {Options.save}.")
    if header.version > VERSION:
        raise InputError(
            f"{name} was saved by a newer hitmiss ({header.written_by}), in format version {header.version}; "
            f"this one reads up to version {VERSION}. Upgrade hitmiss."
        )
    return read_run(msgspec.json.decode(text, type=Manifest), ArrayReader(archive))
