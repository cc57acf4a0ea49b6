from typing import Any

from hitmiss._core.arrays import Array

class Shapes:
    number_count: int
    text_length: int
    polygon_count: int
    def __init__(self, field: str, *buffers: Array) -> None: ...

def find_records(data: Any) -> int: ...
def read_columns(
    data: Any, first: int, pause: int, shapes: Shapes, names: Array, *columns: Array
) -> tuple[int, int, int, list[bool]]: ...
