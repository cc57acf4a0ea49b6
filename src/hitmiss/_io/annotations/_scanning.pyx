"""Reads the records of a COCO file straight into arrays: their boxes, and the one shape that is asked for.

It takes only strict JSON whose records have whole-number ids, and gives up on anything else, valid or not. The
general reader then decides, and writes the message.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy

from hitmiss._io.annotations.json_tokens cimport (
    VECTOR, Text, bytes_between, expect, lowest_bit, read_integer, read_number, skip_string, skip_value, starts_with,
)

cdef enum Field:
    IMAGE = 1
    CATEGORY = 2
    BOX = 4
    SCORE = 8
    AREA = 16
    CROWD = 32
    IGNORE = 64
    FILE_NAME = 128
    POINT_COUNT = 256
    SEGMENTATION = 512
    KEYPOINTS = 1024
    POLY = 2048
    RBOX = 4096

SHAPE_FIELDS = {"bbox": BOX, "segmentation": SEGMENTATION, "keypoints": KEYPOINTS, "poly": POLY, "rbox": RBOX}

cdef struct Record:
    int64_t image, category, crowd, ignore
    double box[4]
    double score, area, point_count
    Text name, name_end
    int fields


cdef inline Text read_box(Text at, Text end, double* box) noexcept nogil:
    cdef int i
    for i in range(4):
        at = expect(at, end, c',' if i else c'[')
        if at != NULL:
            at = read_number(at, end, box + i)
    return expect(at, end, c']')


@cython.final
cdef class Shapes:
    """Takes the shapes of one piece of a file, end to end, and counts what each record or polygon has of them."""

    cdef int field
    cdef double[::1] numbers
    cdef uint8_t[::1] text
    cdef int32_t[:, ::1] sizes
    cdef int64_t[::1] number_counts, text_lengths, polygon_counts, polygon_lengths
    cdef readonly Py_ssize_t number_count, text_length, polygon_count

    def __init__(self, field, numbers, text, sizes, number_counts, text_lengths, polygon_counts, polygon_lengths):
        self.field = SHAPE_FIELDS[field]
        self.numbers, self.text, self.sizes = numbers, text, sizes
        self.number_counts, self.text_lengths = number_counts, text_lengths
        self.polygon_counts, self.polygon_lengths = polygon_counts, polygon_lengths

    cdef Text read(self, Text at, Text end, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t numbers = self.number_count, characters = self.text_length, polygons = self.polygon_count
        self.sizes[row, 0] = self.sizes[row, 1] = 1  # polygons take the size of their image later
        if self.field != SEGMENTATION:
            at = self.read_numbers(at, end)
        elif at < end and at[0] == c'{':
            at = self.read_run_lengths(at, end, row)
        else:
            at = self.read_polygons(at, end)
        self.number_counts[row], self.text_lengths[row] = self.number_count - numbers, self.text_length - characters
        self.polygon_counts[row] = self.polygon_count - polygons
        return at

    cdef Text read_numbers(self, Text at, Text end) noexcept nogil:
        cdef Text after = expect(at, end, c'[')
        cdef Py_ssize_t count = self.number_count, room = self.numbers.shape[0]
        cdef double* numbers = &self.numbers[0]
        if after == NULL:
            return NULL
        while after != NULL and count < room:
            at = read_number(after, end, numbers + count)
            count += 1
            after = expect(at, end, c',')
        self.number_count = count
        return expect(at, end, c']') if after == NULL else NULL

    cdef Text read_polygons(self, Text at, Text end) noexcept nogil:
        cdef Text after = expect(at, end, c'[')
        cdef Py_ssize_t before
        if after == NULL:
            return NULL
        while after != NULL and self.polygon_count < self.polygon_lengths.shape[0]:
            before = self.number_count
            at = self.read_numbers(after, end)
            if self.number_count % 2:
                return NULL
            self.polygon_lengths[self.polygon_count] = (self.number_count - before) // 2
            self.polygon_count += 1
            after = expect(at, end, c',')
        return expect(at, end, c']') if after == NULL else NULL

    cdef Text read_run_lengths(self, Text at, Text end, Py_ssize_t row) noexcept nogil:
        """An object of just "size" and "counts", in either order."""
        cdef bint has_size = False, has_counts = False
        cdef int key
        for key in range(2):
            at = expect(at, end, c',' if key else c'{')
            if at != NULL and not has_size and starts_with(at, end, b'"size"', 6):
                has_size, at = True, self.read_size(expect(at + 6, end, c':'), end, row)
            elif at != NULL and not has_counts and starts_with(at, end, b'"counts"', 8):
                has_counts, at = True, expect(at + 8, end, c':')
                if at != NULL and at < end and at[0] == c'"':
                    at = self.copy_text(at + 1, end)
                else:
                    at = self.compress_runs(at, end)
            else:
                return NULL
        return expect(at, end, c'}')

    cdef Text read_size(self, Text at, Text end, Py_ssize_t row) noexcept nogil:
        cdef int64_t side = 0
        cdef int axis
        for axis in range(2):
            at = expect(at, end, c',' if axis else c'[')
            if at != NULL:
                at = read_integer(at, end, &side)
            if not 0 <= side <= INT32_MAX:
                return NULL
            self.sizes[row, axis] = side
        return expect(at, end, c']')

    cdef Text copy_text(self, Text at, Text end) noexcept nogil:
        """Of the characters of COCO's text, JSON escapes only the backslash."""
        cdef Py_ssize_t length = self.text_length, room = self.text.shape[0]
        cdef uint8_t* text = &self.text[0]
        cdef int plain
        while at < end and c'0' <= at[0] <= c'o' and length < room:
            if at[0] != c'\\' and end - at >= VECTOR and room - length >= VECTOR:
                plain = lowest_bit(~bytes_between(at, c'0', c'o') | bytes_between(at, c'\\', c'\\'))
                memcpy(text + length, at, VECTOR)
                at, length = at + plain, length + plain
                continue
            if at[0] == c'\\':
                at += 1
                if at == end or at[0] != c'\\':
                    return NULL
            text[length] = at[0]
            length += 1
            at += 1
        self.text_length = length
        return at + 1 if at < end and at[0] == c'"' else NULL

    cdef Text compress_runs(self, Text at, Text end) noexcept nogil:
        """From a list of run lengths to COCO's text: five bits a character, less the last run of the same kind."""
        cdef Text after = expect(at, end, c'[')
        cdef int64_t run = 0, previous = 0, before_previous = 0, value, count = 0
        cdef uint8_t bits
        cdef bint more
        if after == NULL:
            return NULL
        while after != NULL:
            at = read_integer(after, end, &run)
            if at == NULL or run > INT32_MAX:
                return NULL
            value, more = run - before_previous if count > 2 else run, True
            while more:
                if self.text_length == self.text.shape[0]:
                    return NULL
                bits, value = value & 31, value >> 5
                more = value != (-1 if bits & 16 else 0)
                self.text[self.text_length] = c'0' + (bits | 32 if more else bits)
                self.text_length += 1
            before_previous, previous, count = previous, run, count + 1
            after = expect(at, end, c',')
        return expect(at, end, c']')


cdef inline Text read_flag(Text at, Text end, int64_t* value) noexcept nogil:
    if starts_with(at, end, b"true", 4) or starts_with(at, end, b"false", 5):
        value[0] = at[0] == c't'
        return skip_value(at, end, 0)
    return read_integer(at, end, value)


cdef inline Text read_field(Text at, Text end, Record* record, Shapes shapes, Py_ssize_t row) noexcept nogil:
    cdef int field
    cdef Py_ssize_t length
    if starts_with(at, end, b'"image_id"', 10):
        field, length = IMAGE, 10
    elif starts_with(at, end, b'"category_id"', 13):
        field, length = CATEGORY, 13
    elif starts_with(at, end, b'"bbox"', 6):
        field, length = BOX, 6
    elif starts_with(at, end, b'"score"', 7):
        field, length = SCORE, 7
    elif starts_with(at, end, b'"area"', 6):
        field, length = AREA, 6
    elif starts_with(at, end, b'"iscrowd"', 9):
        field, length = CROWD, 9
    else:
        return read_rarer_field(at, end, record, shapes, row)
    at = expect(at + length, end, c':')
    if at == NULL or record.fields & field:
        return NULL
    record.fields |= field
    if field == BOX:
        return read_box(at, end, record.box)
    if field & (SCORE | AREA):
        return read_number(at, end, &record.score if field == SCORE else &record.area)
    return read_integer(at, end, &record.image if field == IMAGE else &record.category if field == CATEGORY else &record.crowd)


cdef Text read_rarer_field(Text key, Text end, Record* record, Shapes shapes, Py_ssize_t row) noexcept nogil:
    cdef int field = 0
    cdef Text at = expect(skip_string(key, end, False), end, c':')
    if starts_with(key, end, b'"segmentation"', 14):
        field = SEGMENTATION
    elif starts_with(key, end, b'"file_name"', 11):
        field = FILE_NAME
    elif starts_with(key, end, b'"keypoints"', 11):
        field = KEYPOINTS
    elif starts_with(key, end, b'"num_keypoints"', 15) and shapes.field == KEYPOINTS:
        field = POINT_COUNT
    elif starts_with(key, end, b'"poly"', 6):
        field = POLY
    elif starts_with(key, end, b'"rbox"', 6):
        field = RBOX
    elif starts_with(key, end, b'"ignore"', 8):
        field = IGNORE
    if at == NULL or record.fields & field:
        return NULL
    record.fields |= field
    if field == shapes.field:
        return shapes.read(at, end, row)
    if field == FILE_NAME and not starts_with(at, end, b"null", 4):
        record.name, record.name_end = at, skip_string(at, end, True)
        return record.name_end
    if field == POINT_COUNT:
        return read_number(at, end, &record.point_count)
    if field == IGNORE:
        return read_flag(at, end, &record.ignore)
    return skip_value(at, end, 0)


cdef inline Text read_record(Text at, Text end, Record* record, Shapes shapes, Py_ssize_t row) noexcept nogil:
    cdef Text after = expect(at, end, c'{')
    cdef int needed = IMAGE | CATEGORY | shapes.field
    record.fields, record.crowd, record.ignore = 0, 0, 0
    record.score = record.area = record.point_count = NAN
    record.box[0] = record.box[1] = record.box[2] = record.box[3] = NAN
    record.name = record.name_end = end
    while after != NULL:
        at = read_field(after, end, record, shapes, row)
        after = expect(at, end, c',')
        if after == NULL and record.fields & needed == needed:
            if shapes.field == KEYPOINTS and record.fields & (BOX | SEGMENTATION) == SEGMENTATION:
                return NULL  # its size is that of its mask
            if shapes.field == RBOX and record.fields & POLY:
                return NULL  # its corners come first
            return expect(at, end, c'}')
    return NULL


def find_records(const uint8_t[::1] data):
    """Where the first record starts: in a list of results, or in a data set's "annotations". Else -1."""
    if not data.shape[0]:
        return -1
    cdef Text start = &data[0], end = start + data.shape[0], at = expect(start, end, c'['), key
    with nogil:
        key = expect(start, end, c'{')
        while key != NULL:
            at = expect(skip_string(key, end, False), end, c':')
            if starts_with(key, end, b'"annotations"', 13):
                at = expect(at, end, c'[')
                break
            key, at = expect(skip_value(at, end, 0), end, c','), NULL
    return -1 if at == NULL else at - start


def read_columns(
    const uint8_t[::1] data, Py_ssize_t first, Py_ssize_t pause, Shapes shapes not None, int64_t[:, ::1] names,
    int64_t[::1] images, int64_t[::1] categories, double[:, ::1] boxes,
    double[::1] scores, double[::1] areas, uint8_t[::1] crowds, uint8_t[::1] ignores, double[::1] point_counts,
):
    """Read the records that start from `first` and before `pause`.

    `names` gets a row for each run of records with one file name: its first record, and where the name starts and ends.
    Returns how many records and runs; the place of the next record, or of the closing bracket, or -1 on giving up;
    and whether any record has a box, a score, an area, a crowd flag, an ignore flag and a count of points.
    """
    cdef Text start = &data[0], end = start + data.shape[0], at = start + first, after = at, name = end
    cdef Py_ssize_t i, count = 0, runs = 0, name_length = -1
    cdef int fields = 0
    cdef Record record
    with nogil:
        while after != NULL and after - start < pause and count < images.shape[0]:
            at = read_record(after, end, &record, shapes, count)
            if at == NULL:
                break
            images[count], categories[count] = record.image, record.category
            scores[count], areas[count] = record.score, record.area
            crowds[count], ignores[count] = record.crowd != 0, record.ignore != 0
            for i in range(4):
                boxes[count, i] = record.box[i]
            point_counts[count] = record.point_count
            if record.name_end - record.name != name_length or (name_length and memcmp(record.name, name, name_length)):
                name, name_length = record.name, record.name_end - record.name
                names[runs, 0], names[runs, 1], names[runs, 2] = count, name - start, record.name_end - start
                runs += 1
            fields |= record.fields
            count += 1
            after = expect(at, end, c',')
    if at != NULL and after != NULL:
        at = after if after < end and after[0] == c'{' else NULL
    elif at != NULL and (at == end or at[0] != c']'):
        at = NULL
    present = [fields & field != 0 for field in (BOX, SCORE, AREA, CROWD, IGNORE, POINT_COUNT)]
    return count, runs, -1 if at == NULL else at - start, present
