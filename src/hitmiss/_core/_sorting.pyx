"""Counting sorts, and a stable most-significant-digit radix sort on the bits of floats."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

cdef enum:
    SHORT = 24  # runs up to this long are left to one insertion sort
    DIGIT_BITS = 12

cdef struct Keyed:
    uint64_t key
    int32_t row

ctypedef fused Entry:
    uint64_t
    Keyed


cdef inline uint64_t encode(double score) noexcept nogil:
    """A whole number that orders as the score does."""
    cdef uint64_t bits
    score += 0.0  # -0.0 ties with 0.0
    memcpy(&bits, &score, 8)
    return bits ^ (<uint64_t>(<int64_t>bits >> 63) | (<uint64_t>1 << 63))


cdef inline double decode(uint64_t key) noexcept nogil:
    cdef double score
    key ^= <uint64_t>(<int64_t>~key >> 63) | (<uint64_t>1 << 63)
    memcpy(&score, &key, 8)
    return score


cdef inline uint64_t key_of(Entry entry) noexcept nogil:
    if Entry is Keyed:
        return entry.key
    else:
        return entry


cdef inline int bit_length(uint64_t value) noexcept nogil:
    cdef int bits = 0
    while value:
        value >>= 1
        bits += 1
    return bits


cdef void partition(Entry* entries, Entry* spare, Py_ssize_t n) noexcept nogil:
    """Order the entries, except within short runs. Digits span only the range that is in use."""
    cdef uint32_t ends[(1 << DIGIT_BITS) + 1]
    cdef uint64_t low = key_of(entries[0]), high = low, key
    cdef Py_ssize_t i, digits, start = 0
    for i in range(n):
        key = key_of(entries[i])
        low, high = min(low, key), max(high, key)
    if low == high:
        return
    cdef int shift = max(0, bit_length(high - low) - min(<int>DIGIT_BITS, bit_length(n) + 1))
    digits = ((high - low) >> shift) + 1
    memset(ends, 0, (digits + 1) * sizeof(uint32_t))
    for i in range(n):
        ends[((key_of(entries[i]) - low) >> shift) + 1] += 1
    for i in range(digits):
        ends[i + 1] += ends[i]
    for i in range(n):
        key = (key_of(entries[i]) - low) >> shift
        spare[ends[key]] = entries[i]
        ends[key] += 1
    memcpy(entries, spare, n * sizeof(Entry))
    for i in range(digits):
        if ends[i] - start > SHORT:
            partition(entries + start, spare, ends[i] - start)
        start = ends[i]


cdef void sort(Entry* entries, Entry* spare, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Entry entry
    if n > SHORT:
        partition(entries, spare, n)
    for i in range(1, n):
        entry, j = entries[i], i
        while j and key_of(entries[j - 1]) > key_of(entry):
            entries[j] = entries[j - 1]
            j -= 1
        entries[j] = entry


cdef void* room_for_longest(const int64_t[::1] starts, Py_ssize_t first, Py_ssize_t last, size_t size) except NULL:
    cdef Py_ssize_t g, longest = 1
    for g in range(first, last):
        longest = max(longest, starts[g + 1] - starts[g])
    cdef void* room = malloc(longest * size)
    if not room:
        raise MemoryError
    return room


def group(const int32_t[::1] keys, const int32_t[::1] order, int32_t[::1] rows, int64_t[::1] starts):
    cdef Py_ssize_t i, row, count = starts.shape[0] - 1
    cdef bint ordered = order is not None
    with nogil:
        for i in range(keys.shape[0]):
            starts[keys[i] + 1] += 1
        for i in range(count):
            starts[i + 1] += starts[i]
        for i in range(keys.shape[0]):
            row = order[i] if ordered else i
            rows[starts[keys[row]]] = row
            starts[keys[row]] += 1
        for i in range(count, 0, -1):
            starts[i] = starts[i - 1]
        starts[0] = 0


def order_by_falling(const double[::1] scores, int32_t[::1] rows, const int64_t[::1] starts, int first, int last):
    """Reorder each group of `rows` in place. Rows that tie keep their order."""
    cdef Keyed* entries = <Keyed*>room_for_longest(starts, first, last, 2 * sizeof(Keyed))
    cdef Py_ssize_t g, i, n
    with nogil:
        for g in range(first, last):
            n = starts[g + 1] - starts[g]
            for i in range(n):
                entries[i].row = rows[starts[g] + i]
                entries[i].key = ~encode(scores[entries[i].row])
            sort(entries, entries + n, n)
            for i in range(n):
                rows[starts[g] + i] = entries[i].row
    free(entries)


cdef class Buckets:
    """Splits scores into negatives then positives, and each side into `per_side` rising ranges."""

    cdef uint64_t low
    cdef int shift
    cdef readonly int per_side

    def __init__(self, double low, double high, int bits):
        self.low = encode(low)
        self.shift = max(0, bit_length(encode(high) - self.low) - bits)
        self.per_side = 1 << bits

    cdef inline Py_ssize_t of(self, uint64_t key, uint8_t true) noexcept nogil:
        return ((key - self.low) >> self.shift) + (true != 0) * self.per_side

    def count(self, const double[::1] scores, const uint8_t[::1] true, int64_t[::1] sizes):
        cdef Py_ssize_t i
        with nogil:
            for i in range(scores.shape[0]):
                sizes[self.of(encode(scores[i]), true[i])] += 1

    def fill(self, const double[::1] scores, const uint8_t[::1] true, int64_t[::1] places, uint64_t[::1] keys):
        cdef Py_ssize_t i, bucket
        cdef uint64_t key
        with nogil:
            for i in range(scores.shape[0]):
                key = encode(scores[i])
                bucket = self.of(key, true[i])
                keys[places[bucket]] = key
                places[bucket] += 1


def sort_buckets(uint64_t[::1] keys, const int64_t[::1] starts, int first, int last):
    """Sort each bucket, and turn its keys back into scores in place."""
    cdef uint64_t* spare = <uint64_t*>room_for_longest(starts, first, last, sizeof(uint64_t))
    cdef Py_ssize_t g, i
    cdef double score
    with nogil:
        for g in range(first, last):
            if starts[g + 1] > starts[g]:
                sort(&keys[starts[g]], spare, starts[g + 1] - starts[g])
            for i in range(starts[g], starts[g + 1]):
                score = decode(keys[i])
                memcpy(&keys[i], &score, 8)
    free(spare)
