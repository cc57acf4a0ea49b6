from hitmiss._core.arrays import Array

class Unpacker:
    def __init__(
        self, sizes: Array, text: Array, text_starts: Array, first_polygons: Array, first_points: Array, points: Array
    ) -> None: ...
    def edges_of(self, rows: Array, starts: Array) -> bytes: ...
    def measure(self, rows: Array, areas: Array, xywh: Array) -> None: ...

def overlaps(
    edges: Array,
    starts: Array,
    masks: Array,
    other_edges: Array,
    other_starts: Array,
    other_masks: Array,
    crowd: Array,
    result: Array,
) -> None: ...
def compress(runs: Array, text: Array) -> int: ...
def polygon_bounds(points: Array, starts: Array, xywh: Array) -> None: ...
