"""How alike the two shapes of a pair are: the IoU of quadrilaterals, and the OKS of keypoints."""

from libc.float cimport DBL_EPSILON
from libc.math cimport exp, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free, malloc

cdef enum:
    MOST_CORNERS = 64  # each of four cuts can at most double a quadrilateral's corners
    NEGLIGIBLE = 40  # e to minus this is lost in rounding beside any similarity that could match

cdef struct Stray:  # of one keypoint from its label
    double square, sigma

cdef struct Point:
    double x, y


cdef inline double turn(Point a, Point b, Point c) noexcept nogil:
    """Twice the signed area of a triangle."""
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)


cdef double signed_area(const Point* corners, int count) noexcept nogil:
    cdef int i
    cdef double twice = 0
    for i in range(1, count - 1):
        twice += turn(corners[0], corners[i], corners[i + 1])
    return twice / 2


cdef int cut(const Point* corners, int count, Point a, Point b, double winding, Point* kept) noexcept nogil:
    """Keep the part of a polygon on the inner side of the line through a and b (Sutherland and Hodgman)."""
    cdef int i, size = 0
    cdef Point here, before = corners[count - 1]
    cdef double share, depth, depth_before = winding * turn(a, b, before)
    for i in range(count):
        here = corners[i]
        depth = winding * turn(a, b, here)
        if (depth > 0 > depth_before) or (depth < 0 < depth_before):
            share = depth_before / (depth_before - depth)
            kept[size] = Point(before.x + share * (here.x - before.x), before.y + share * (here.y - before.y))
            size += 1
        if depth >= 0:
            kept[size] = here
            size += 1
        before, depth_before = here, depth
    return size


cdef double area_within(const Point* quadrilateral, const Point* convex, int sides) noexcept nogil:
    """The area of a quadrilateral that lies in a convex polygon, with the sign of that polygon's winding."""
    cdef Point[2][MOST_CORNERS] parts
    cdef double area = signed_area(convex, sides), winding = 1 if area > 0 else -1
    cdef const Point* corners = quadrilateral
    cdef int side, count = 4
    if area == 0:
        return 0
    for side in range(sides):
        count = cut(corners, count, convex[side], convex[(side + 1) % sides], winding, parts[side & 1])
        corners = parts[side & 1]
        if count < 3:
            return 0
    return winding * fabs(signed_area(corners, count))


cdef inline (int, int) turns_of(const Point* quadrilateral) noexcept nogil:
    """At how many corners it turns one way, and at how many the other."""
    cdef int i, left = 0, right = 0
    cdef double bend
    for i in range(4):
        bend = turn(quadrilateral[i], quadrilateral[(i + 1) & 3], quadrilateral[(i + 2) & 3])
        left, right = left + (bend > 0), right + (bend < 0)
    return left, right


cdef double shared_area(const Point* first, const Point* second) noexcept nogil:
    cdef int left, right
    left, right = turns_of(second)
    if not (left and right):
        return fabs(area_within(first, second, 4))
    # A concave quadrilateral is the signed sum of two triangles.
    cdef Point[3] rest = [second[0], second[2], second[3]]
    return fabs(area_within(first, second, 3) + area_within(first, rest, 3))


def find_crossed(const double[:, :, ::1] corners, uint8_t[::1] crossed):
    """A simple quadrilateral turns one way at three corners or more. One that crosses itself turns twice each way."""
    cdef Py_ssize_t row
    cdef int left, right
    for row in range(corners.shape[0]):
        left, right = turns_of(<const Point*>&corners[row, 0, 0])
        crossed[row] = left == right == 2


def quadrilateral_overlaps(
    const double[:, :, ::1] corners, const int32_t[::1] rows,
    const double[:, :, ::1] other_corners, const int32_t[::1] other_rows,
    const uint8_t[::1] crowd, double[::1] result,
):
    """The IoU of each pair; where the other is a crowd, the share of the first that lies in it."""
    cdef Py_ssize_t pair, i
    cdef Point[4] first, second
    cdef double x, y, shared, whole
    with nogil:
        for pair in range(result.shape[0]):
            x, y = corners[rows[pair], 0, 0], corners[rows[pair], 0, 1]  # a near origin keeps more digits
            for i in range(4):
                first[i] = Point(corners[rows[pair], i, 0] - x, corners[rows[pair], i, 1] - y)
                second[i] = Point(other_corners[other_rows[pair], i, 0] - x, other_corners[other_rows[pair], i, 1] - y)
            shared, whole = shared_area(first, second), fabs(signed_area(first, 4))
            if not crowd[pair]:
                whole += fabs(signed_area(second, 4)) - shared
            result[pair] = shared / whole if whole > 0 else 0


cdef inline bint is_near(Stray stray, double area) noexcept nogil:
    return stray.square < NEGLIGIBLE * 8 * stray.sigma * stray.sigma * (area + DBL_EPSILON)


cdef inline double similarity(Stray stray, double area) noexcept nogil:
    """The order of operations is that of pycocotools."""
    return exp(-stray.square / (4 * stray.sigma * stray.sigma) / (area + DBL_EPSILON) / 2)


def keypoint_similarities(
    const double[:, :, :] points, const int32_t[::1] rows,
    const double[:, :, :] true_points, const uint8_t[:, ::1] labelled, const double[:, ::1] true_xywh,
    const double[::1] true_areas, const int32_t[::1] true_rows,
    const double[::1] sigmas, double[::1] result,
):
    """The object keypoint similarity of each pair. A truth with no labelled point stands for its box, tripled."""
    cdef Py_ssize_t pair, k, row, truth, known, near, count = sigmas.shape[0]
    cdef double x, y, dx, dy, total, area
    cdef const double* box
    cdef Stray* strays = <Stray*>malloc((count + 1) * sizeof(Stray))
    if not strays:
        raise MemoryError
    with nogil:
        for pair in range(result.shape[0]):
            row, truth, known, near, total = rows[pair], true_rows[pair], 0, 0, 0
            box, area = &true_xywh[truth, 0], true_areas[truth]
            for k in range(count):
                dx, dy = points[row, k, 0] - true_points[truth, k, 0], points[row, k, 1] - true_points[truth, k, 1]
                strays[near] = Stray(dx * dx + dy * dy, sigmas[k])  # kept only if it counts: no branch
                near += labelled[truth, k] & is_near(strays[near], area)
                known += labelled[truth, k]
            for k in range(0 if known else count):
                x, y = points[row, k, 0], points[row, k, 1]
                dx = max(0.0, box[0] - box[2] - x) + max(0.0, x - (box[0] + box[2] * 2))
                dy = max(0.0, box[1] - box[3] - y) + max(0.0, y - (box[1] + box[3] * 2))
                strays[near] = Stray(dx * dx + dy * dy, sigmas[k])
                total += strays[near].square == 0
                near += (strays[near].square > 0) & is_near(strays[near], area)
            for k in range(near):
                total += similarity(strays[k], area)
            result[pair] = total / (known or count)
    free(strays)


def point_similarities(
    const double[:, :, :] points, const int64_t[::1] rows, const int64_t[::1] order,
    const double[:, :, :] true_points, const uint8_t[:, ::1] labelled, const double[::1] true_areas,
    const int64_t[::1] true_rows, const double[::1] sigmas, double[:, ::1] result,
):
    """By pair, by true point: its term in the OKS, against the point that `order` names; 0 where it has no label."""
    cdef Py_ssize_t pair, k, truth
    cdef double dx, dy
    cdef Stray stray
    with nogil:
        for pair in range(result.shape[0]):
            truth = true_rows[pair]
            for k in range(sigmas.shape[0]):
                dx = points[rows[pair], order[k], 0] - true_points[truth, k, 0]
                dy = points[rows[pair], order[k], 1] - true_points[truth, k, 1]
                stray = Stray(dx * dx + dy * dy, sigmas[k])
                result[pair, k] = similarity(stray, true_areas[truth]) if labelled[truth, k] else 0
