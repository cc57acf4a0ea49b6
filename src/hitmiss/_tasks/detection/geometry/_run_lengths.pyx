"""Masks as runs of pixels, down the columns. Nothing here ever makes a bitmap.

A mask is stored as COCO's compressed text, or as polygons. To be worked on, it is unpacked into its *edges*: the rising
places, counted as x * height + y, at which it turns on, off, on again and so forth. They always come in pairs.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, qsort, realloc
from libc.string cimport memcpy, memset

cdef enum:
    FINE = 5  # COCO draws polygons on a grid this much finer than the pixels
    MIDDLE = 2  # an outline crosses the middle of a pixel between this line of the fine grid and the next
    LONGEST_NUMBER = 7  # characters, of five bits each
    FEW = 32  # up to so many edges in one column are sorted by insertion

cdef struct Crossing:  # it takes two items of a buffer
    uint32_t column, place

cdef struct Buffer:
    uint32_t* items
    Py_ssize_t count, room


cdef int reserve(Buffer* buffer, Py_ssize_t more) except -1 nogil:
    if buffer.count + more <= buffer.room:
        return 0
    cdef Py_ssize_t room = 2 * (buffer.count + more)
    cdef uint32_t* items = <uint32_t*>realloc(buffer.items, room * sizeof(uint32_t))
    if not items:
        with gil:
            raise MemoryError
    buffer.items, buffer.room = items, room
    return 0


cdef inline void toggle(Buffer* edges, Py_ssize_t first, uint32_t place) noexcept nogil:
    """Add an edge to the mask that starts at `first`. Two edges in one place cancel."""
    if edges.count > first and edges.items[edges.count - 1] == place:
        edges.count -= 1
    else:
        edges.items[edges.count] = place
        edges.count += 1


cdef int read_text(const uint8_t* text, Py_ssize_t length, int64_t pixels, Buffer* edges) except -1 nogil:
    """Append the edges of a compressed mask. Returns 1 if its runs are well formed and fill the image exactly."""
    reserve(edges, length + 1)
    cdef Buffer own = edges[0]  # a copy stays in registers, where the text might overlap the original
    cdef Py_ssize_t at = 0, runs = 0
    cdef int64_t run, place = 0, previous = 0, before_previous = 0
    cdef uint8_t group
    cdef int size
    while at < length:
        group, at = text[at] - 48, at + 1
        run = (group ^ 16) - 16  # most runs differ little from the one in the column before
        if group >= 32:
            run, size = group & 31, 1
            while 32 <= group < 64 and at < length and size < LONGEST_NUMBER:
                group = text[at] - 48
                run |= <int64_t>(group & 31) << (5 * size)
                at, size = at + 1, size + 1
            if group >= 32:
                return 0
            run -= <int64_t>(group >> 4) << (5 * size)
        run += before_previous
        if <uint64_t>run > <uint64_t>(pixels - place):
            return 0
        if runs:
            toggle(&own, edges.count, <uint32_t>place)
            before_previous, previous = previous, run
        place, runs = place + run, runs + 1
    if (own.count - edges.count) & 1:
        toggle(&own, edges.count, <uint32_t>place)
    edges.count = own.count
    return place == pixels


cdef inline int64_t along(int64_t start, double slope, int64_t step) noexcept nogil:
    return <int64_t>(start + slope * step + 0.5)


cdef int trace_side(
    int64_t x0, int64_t y0, int64_t x1, int64_t y1, int64_t height, int64_t width, Buffer* crossings
) except -1 nogil:
    """Append the column and the place where one side of a polygon, given on the fine grid, crosses each column.

    pycocotools walks every fine step of the side. This finds the same crossings by solving for them.
    """
    cdef int64_t left = min(x0, x1), right = max(x0, x1), column, line, step, fine_y, row
    cdef int64_t first = max(left - MIDDLE + FINE - 1, 0) // FINE, stop = min(max(right - MIDDLE + FINE - 1, 0) // FINE, width)
    if first >= stop:
        return 0
    cdef bint is_flat = right - left >= max(y0, y1) - min(y0, y1)
    if (x0 > x1) if is_flat else (y0 > y1):
        x0, y0, x1, y1 = x1, y1, x0, y0
    cdef double slope = <double>(y1 - y0) / (x1 - x0) if is_flat else <double>(x1 - x0) / (y1 - y0)
    reserve(crossings, 2 * (stop - first))
    cdef Crossing* found = <Crossing*>(crossings.items + crossings.count)
    crossings.count += 2 * (stop - first)
    for column in range(first, stop):
        line = FINE * column + MIDDLE
        if is_flat:
            fine_y = along(y0, slope, line - x0 + (slope < 0))  # the higher of the two ends of that step
        else:
            step = max(<int64_t>((line + 0.5 - x0) / slope) - 1, 0)  # just short of the crossing, despite rounding
            while step < y1 - y0 - 1 and (along(x0, slope, step + 1) > line) != (slope > 0):
                step += 1
            fine_y = y0 + step
        row = min(<int64_t>(<uint64_t>max(fine_y + MIDDLE, 0) // FINE), height)
        found[column - first] = Crossing(<uint32_t>column, <uint32_t>(column * height + row))
    return 0


cdef int rising(const void* first, const void* second) noexcept nogil:
    return ((<const uint32_t*>first)[0] > (<const uint32_t*>second)[0]) - ((<const uint32_t*>first)[0] < (<const uint32_t*>second)[0])


cdef int append_sorted(Buffer* crossings, Buffer* starts, Buffer* edges) except -1 nogil:
    """Append the crossings as edges. A counting sort by column leaves only a few to order within each."""
    cdef Py_ssize_t i, j, n = crossings.count // 2
    cdef const Crossing* found = <Crossing*>crossings.items
    cdef uint32_t place, lowest = 0xFFFFFFFFU, highest = 0, fullest = 0
    if not n:
        return 0
    for i in range(n):
        lowest, highest = min(lowest, found[i].column), max(highest, found[i].column)
    cdef Py_ssize_t columns = highest - lowest + 1
    reserve(starts, columns + 1)
    reserve(edges, n)
    memset(starts.items, 0, (columns + 1) * sizeof(uint32_t))
    for i in range(n):
        starts.items[found[i].column - lowest + 1] += 1
    for i in range(columns):
        fullest = max(fullest, starts.items[i + 1])
        starts.items[i + 1] += starts.items[i]
    cdef uint32_t* ordered = edges.items + edges.count
    for i in range(n):
        j = found[i].column - lowest
        ordered[starts.items[j]] = found[i].place
        starts.items[j] += 1
    if fullest > FEW:
        qsort(ordered, n, sizeof(uint32_t), rising)
    for i in range(n // 2):  # most columns have two, which this orders without a branch
        ordered[2 * i], ordered[2 * i + 1] = min(ordered[2 * i], ordered[2 * i + 1]), max(ordered[2 * i], ordered[2 * i + 1])
    for i in range(1, n):
        place, j = ordered[i], i
        while j and ordered[j - 1] > place:
            ordered[j], j = ordered[j - 1], j - 1
        ordered[j] = place
    cdef Buffer own = edges[0]
    for i in range(n):
        toggle(&own, edges.count, ordered[i])
    edges.count = own.count
    return 0


cdef int unite(Buffer* edges, Py_ssize_t first, Py_ssize_t second, Buffer* scratch) except -1 nogil:
    """Replace the two masks at the end of `edges`, which start at `first` and at `second`, by their union."""
    cdef Py_ssize_t a = first, b = second, taken
    scratch.count = 0
    reserve(scratch, edges.count - first)
    while a < second or b < edges.count:
        if b == edges.count or (a < second and edges.items[a] <= edges.items[b]):
            taken, a = a, a + 2
        else:
            taken, b = b, b + 2
        if scratch.count and edges.items[taken] <= scratch.items[scratch.count - 1]:
            scratch.items[scratch.count - 1] = max(scratch.items[scratch.count - 1], edges.items[taken + 1])
        else:
            scratch.items[scratch.count], scratch.items[scratch.count + 1] = edges.items[taken], edges.items[taken + 1]
            scratch.count += 2
    if scratch.count:
        memcpy(edges.items + first, scratch.items, scratch.count * sizeof(uint32_t))
    edges.count = first + scratch.count
    return 0


cdef inline int64_t on_fine_grid(double coordinate) noexcept nogil:
    return <int64_t>(FINE * coordinate + 0.5)


cdef class Unpacker:
    """Unpacks the masks of one side. It has buffers of its own, so each thread needs one."""

    cdef:
        const int32_t[:, ::1] sizes
        const uint8_t[::1] text
        const int64_t[::1] text_starts, first_polygons, first_points
        const double[:, ::1] points
        Buffer edges, crossings, scratch

    def __init__(self, sizes, text, text_starts, first_polygons, first_points, points):
        self.sizes, self.text, self.text_starts = sizes, text, text_starts
        self.first_polygons, self.first_points, self.points = first_polygons, first_points, points

    def __dealloc__(self):
        free(self.edges.items)
        free(self.crossings.items)
        free(self.scratch.items)

    cdef int unpack(self, Py_ssize_t row) except -1 nogil:
        """Append one mask to the edges. Returns 0 if its text is damaged."""
        cdef int64_t height = self.sizes[row, 0], width = self.sizes[row, 1]
        cdef Py_ssize_t polygon, point, previous, traced, waiting = 0
        cdef Py_ssize_t[64] starts  # of the unions that are still to be united
        cdef Py_ssize_t length = self.text_starts[row + 1] - self.text_starts[row]
        if length:
            return read_text(&self.text[self.text_starts[row]], length, height * width, &self.edges)
        for polygon in range(self.first_polygons[row], self.first_polygons[row + 1]):
            self.crossings.count, previous = 0, self.first_points[polygon + 1] - 1
            for point in range(self.first_points[polygon], self.first_points[polygon + 1]):
                trace_side(
                    on_fine_grid(self.points[previous, 0]), on_fine_grid(self.points[previous, 1]),
                    on_fine_grid(self.points[point, 0]), on_fine_grid(self.points[point, 1]),
                    height, width, &self.crossings,
                )
                previous = point
            starts[waiting], self.scratch.count = self.edges.count, 0
            append_sorted(&self.crossings, &self.scratch, &self.edges)
            # As in a merge sort, unions of equally many polygons are united, so that many parts take n log n steps.
            waiting, traced = waiting + 1, polygon + 1 - self.first_polygons[row]
            while waiting > 1 and (traced % 2 == 0 or polygon + 1 == self.first_polygons[row + 1]):
                unite(&self.edges, starts[waiting - 2], starts[waiting - 1], &self.scratch)
                waiting, traced = waiting - 1, traced // 2
        return 1

    def edges_of(self, const int32_t[::1] rows, int64_t[::1] starts):
        """The edges of some masks, end to end, as bytes. Fills `starts`."""
        cdef Py_ssize_t i
        self.edges.count = starts[0] = 0
        with nogil:
            for i in range(rows.shape[0]):
                self.unpack(rows[i])
                starts[i + 1] = self.edges.count
        return (<char*>self.edges.items)[:self.edges.count * sizeof(uint32_t)] if self.edges.count else b""

    def measure(self, const int32_t[::1] rows, double[::1] areas, double[:, ::1] xywh):
        """Fill in the pixel count and the bounding box at each of `rows`. A damaged mask has an area of -1."""
        cdef Py_ssize_t i, row
        with nogil:
            for i in range(rows.shape[0]):
                row, self.edges.count = rows[i], 0
                if self.unpack(row):
                    areas[row] = area_of(self.edges.items, self.edges.count)
                    find_bounds(self.edges.items, self.edges.count, self.sizes[row, 0], &xywh[row, 0])
                else:
                    areas[row] = -1


cdef inline uint64_t area_of(const uint32_t* edges, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t area = 0
    for i in range(count // 2):
        area += edges[2 * i + 1] - edges[2 * i]
    return area


cdef void find_bounds(const uint32_t* edges, Py_ssize_t count, uint32_t height, double* xywh) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t top = height, bottom = 0, column_start = 0
    if not count:
        xywh[0] = xywh[1] = xywh[2] = xywh[3] = 0
        return
    for i in range(count // 2):
        column_start += height
        if not column_start <= edges[2 * i] < column_start + height:  # mostly it is the next column: no division
            column_start = edges[2 * i] - edges[2 * i] % height
        if edges[2 * i + 1] - column_start > height:  # it runs on into the next column
            top, bottom = 0, height
            break
        top, bottom = min(top, edges[2 * i] - column_start), max(bottom, edges[2 * i + 1] - column_start)
    xywh[0], xywh[1] = edges[0] // height, top
    xywh[2], xywh[3] = (edges[count - 1] - 1) // height + 1 - xywh[0], bottom - top


def polygon_bounds(const double[:, ::1] points, const int64_t[::1] starts, double[:, ::1] xywh):
    """Fill in the box around the points of each mask that has any."""
    cdef Py_ssize_t row, point, axis
    cdef double low, high
    with nogil:
        for row in range(xywh.shape[0]):
            for axis in range(2 if starts[row] < starts[row + 1] else 0):
                low = high = points[starts[row], axis]
                for point in range(starts[row], starts[row + 1]):
                    low, high = min(low, points[point, axis]), max(high, points[point, axis])
                xywh[row, axis], xywh[row, axis + 2] = low, high - low


def overlaps(
    const uint32_t[::1] edges, const int64_t[::1] starts, const int64_t[::1] masks,
    const uint32_t[::1] other_edges, const int64_t[::1] other_starts, const int64_t[::1] other_masks,
    const uint8_t[::1] crowd, double[::1] result,
):
    """The IoU of each pair of masks; where the other is a crowd, the share of the first that lies in it."""
    cdef Py_ssize_t pair, a, b, a_count, b_count
    cdef const uint32_t* first
    cdef const uint32_t* second
    cdef int64_t shared, area
    with nogil:
        for pair in range(result.shape[0]):
            a_count = starts[masks[pair] + 1] - starts[masks[pair]]
            b_count = other_starts[other_masks[pair] + 1] - other_starts[other_masks[pair]]
            result[pair] = 0
            if not (a_count and b_count):
                continue
            first, second = &edges[starts[masks[pair]]], &other_edges[other_starts[other_masks[pair]]]
            a = b = shared = 0
            while a < a_count and b < b_count:
                shared += max(<int64_t>min(first[a + 1], second[b + 1]) - <int64_t>max(first[a], second[b]), 0)
                if first[a + 1] < second[b + 1]:
                    a += 2
                else:
                    b += 2
            area = area_of(first, a_count)
            result[pair] = <double>shared / (area if crowd[pair] else area + <int64_t>area_of(second, b_count) - shared)


def compress(const int64_t[::1] runs, uint8_t[::1] text):
    """Write run lengths as COCO's text, and return its length. `text` has room for 13 characters a run."""
    cdef Py_ssize_t i, length = 0
    cdef int64_t value
    cdef int group
    cdef bint more
    for i in range(runs.shape[0]):
        value, more = runs[i] - (runs[i - 2] if i > 2 else 0), True
        while more:
            group, value = value & 31, value >> 5
            more = value != (-1 if group & 16 else 0)
            text[length] = 48 + group + 32 * more
            length += 1
    return length
