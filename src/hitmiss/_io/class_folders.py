"""A classifier's truth as a folder of images, with a subfolder for each class."""

import os
from pathlib import PurePath

from hitmiss._core.messages import InputError, quoted
from hitmiss._io.files import PathLike, is_path
from hitmiss._io.image_files import list_image_files


def is_image_folder(source: object) -> bool:
    return is_path(source) and os.path.isdir(source) and bool(list_image_files(source))


def read_class_folders(folder: PathLike, id_column: str = "id") -> dict[str, list[str]]:
    """The column of ids, which are the images' paths in the folder, and "truth"."""
    paths = list(map(PurePath, list_image_files(folder)))
    if loose := [path for path in paths if len(path.parts) == 1]:
        raise InputError(
            f"{os.fspath(folder)} holds {quoted(loose[0].name)} outside any subfolder, so its class is unknown. "
            "Put each image in a subfolder that is named after its class."
        )
    return {id_column: [path.as_posix() for path in paths], "truth": [path.parts[0] for path in paths]}
