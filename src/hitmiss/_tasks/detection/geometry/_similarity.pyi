from hitmiss._core.arrays import Array

def find_crossed(corners: Array, crossed: Array) -> None: ...
def quadrilateral_overlaps(
    corners: Array, rows: Array, other_corners: Array, other_rows: Array, crowd: Array, result: Array
) -> None: ...
def keypoint_similarities(
    points: Array,
    rows: Array,
    true_points: Array,
    labelled: Array,
    true_xywh: Array,
    true_areas: Array,
    true_rows: Array,
    sigmas: Array,
    result: Array,
) -> None: ...
def point_similarities(
    points: Array,
    rows: Array,
    order: Array,
    true_points: Array,
    labelled: Array,
    true_areas: Array,
    true_rows: Array,
    sigmas: Array,
    result: Array,
) -> None: ...
