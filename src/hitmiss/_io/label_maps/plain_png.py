"""A fast path for the usual mask: a PNG of 8-bit greys or palette indices that is not interlaced.

Pillow takes three times as long on these, since it undoes the filters pixel by pixel. It reads every other file.
"""

import struct
import zlib

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._io.files import Content
from hitmiss._io.image_files import UnreadableImage
from hitmiss._io.label_maps import _filters

START = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"  # the signature, and the length and the name of the first chunk
FIRST_CHUNK = 8
# The rest of the header: bit depth, colour type, compression, filtering and interlacing.
GREY, PALETTE = bytes([8, 0, 0, 0, 0]), bytes([8, 3, 0, 0, 0])
BANDS = 32  # a band of rows stays in the cache between the two steps, where a whole image would not


def plain_png(content: Content) -> tuple[Array, bytes] | None:
    """The values and the palette; None for any other file.

    Every PNG's checksums are checked here, since Pillow would decode damaged pixels.
    """
    if content[: len(START)] != START:
        return None
    chunks = chunks_of(content)
    header = chunks[b"IHDR"][0]
    width, height = struct.unpack_from(">II", header)
    if header[8:] not in (GREY, PALETTE) or b"acTL" in chunks or not 0 < width * height <= limits.IMAGE_PIXELS:
        return None
    try:
        values = decoded(b"".join(chunks.get(b"IDAT", ())), width, height)
    except zlib.error:
        raise UnreadableImage from None
    return None if values is None else (values, b"".join(chunks.get(b"PLTE", ())) if header[8:] == PALETTE else b"")


def decoded(packed: bytes, width: int, height: int) -> Array | None:
    stream = zlib.decompressobj()
    rows = np.empty((1 + height, width), np.uint8)
    rows[0] = 0
    band_height = max(height // BANDS, BANDS)
    for top in range(0, height, band_height):
        count = min(band_height, height - top)
        lines = np.frombuffer(stream.decompress(packed, count * (1 + width)), np.uint8)
        packed = stream.unconsumed_tail
        if len(lines) < count * (1 + width) or not _filters.unfilter(lines.reshape(count, -1), rows[top:]):
            return None
    stream.decompress(packed, 1)  # reads the checksum at the end
    return rows[1:] if stream.eof else None


def chunks_of(content: Content) -> dict[bytes, list[bytes]]:
    """The file's chunks, by name."""
    chunks: dict[bytes, list[bytes]] = {}
    start = FIRST_CHUNK
    while b"IEND" not in chunks:
        end = start + 8 + int.from_bytes(content[start : start + 4])
        chunk, checksum = content[start + 4 : end], content[end : end + 4]
        if zlib.crc32(chunk).to_bytes(4) != checksum or len(chunk) < 4:
            raise UnreadableImage
        chunks.setdefault(chunk[:4], []).append(chunk[4:])
        start = end + 4
    return chunks
