"""The page's data, as the script reads it. Its shapes are in script/types.d.ts."""

import base64
import gzip
import json
from typing import Any, TypeAlias

import numpy as np

from hitmiss._core.arrays import Array

Json: TypeAlias = dict[str, Any]


def packed(data: Json) -> str:
    """Gzipped JSON in base64: smaller, and no text in it can end the element that holds it."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def numbers(values: Array) -> list[float | None]:
    """With None for what is not finite, which JSON cannot hold."""
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
