"""Counting sorts, a stable most-significant-digit radix sort on the bits of floats, and a search among sorted ones."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

cdef extern from "bits.h" nogil:
    void prefetch(const void* at)

cdef enum:
    SHORT = 24  # runs up to this long are left to one insertion sort
    DIGIT_BITS = 15
    COUNTERS = 5 << DIGIT_BITS  # for all levels of the recursion, which together use up a key's 64 bits

cdef enum:
    WINDOW = 4  # so many sorted scores are compared at once
    BATCH = 512

WINDOW_SIZE = WINDOW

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


cdef void partition(Entry* entries, Entry* spare, uint32_t* ends, Py_ssize_t n) noexcept nogil:
    """Order the entries, except within short runs. Digits span only the range that is in use."""
    cdef uint64_t low = key_of(entries[0]), high = low, key
    cdef uint32_t size, total = 0, largest = 0
    cdef Py_ssize_t i, digits, start = 0
    for i in range(n):
        key = key_of(entries[i])
        low, high = min(low, key), max(high, key)
    if low == high:
        return
    cdef int shift = max(0, bit_length(high - low) - min(<int>DIGIT_BITS, bit_length(n)))
    digits = ((high - low) >> shift) + 1
    memset(ends, 0, digits * sizeof(uint32_t))
    for i in range(n):
        ends[(key_of(entries[i]) - low) >> shift] += 1
    for i in range(digits):
        size, ends[i] = ends[i], total
        total, largest = total + size, max(largest, size)
    for i in range(n):
        key = (key_of(entries[i]) - low) >> shift
        spare[ends[key]] = entries[i]
        ends[key] += 1
    bubble(spare, entries, n)
    bubble(entries, entries, n)
    for i in range(digits if largest > SHORT else 0):
        if ends[i] - start > SHORT:
            partition(entries + start, spare, ends + digits, ends[i] - start)
        start = ends[i]


cdef inline void bubble(const Entry* source, Entry* target, Py_ssize_t n) noexcept nogil:
    """One pass of bubble sort. It has no branch to mispredict, and leaves the insertion sort almost nothing to do."""
    cdef Entry entry, top = source[0]
    cdef Py_ssize_t i
    for i in range(1, n):
        entry = source[i]
        target[i - 1] = entry if key_of(entry) < key_of(top) else top
        top = top if key_of(entry) < key_of(top) else entry
    target[n - 1] = top


cdef void sort(Entry* entries, Entry* spare, uint32_t* counters, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Entry entry
    if n > SHORT:
        partition(entries, spare, counters, n)
    for i in range(1, n):
        if key_of(entries[i - 1]) > key_of(entries[i]):
            entry, j = entries[i], i
            while j and key_of(entries[j - 1]) > key_of(entry):
                entries[j] = entries[j - 1]
                j -= 1
            entries[j] = entry


cdef uint32_t* workspace(const int64_t[::1] starts, Py_ssize_t first, Py_ssize_t last, size_t size) except NULL:
    """The counters, and after them `size` bytes for each row of the longest group."""
    cdef Py_ssize_t g, longest = 0
    for g in range(first, last):
        longest = max(longest, starts[g + 1] - starts[g])
    cdef uint32_t* room = <uint32_t*>malloc(COUNTERS * sizeof(uint32_t) + longest * size)
    if not room:
        raise MemoryError
    return room


def group(const int32_t[::1] keys, const int32_t[::1] order, int32_t[::1] rows, int64_t[::1] starts):
    cdef Py_ssize_t i, row, count = starts.shape[0] - 1
    cdef bint ordered = order is not None, is_part = rows.shape[0] < keys.shape[0]
    with nogil:
        for i in range(rows.shape[0]):
            starts[keys[order[i] if is_part else i] + 1] += 1
        for i in range(count):
            starts[i + 1] += starts[i]
        for i in range(rows.shape[0]):
            row = order[i] if ordered else i
            rows[starts[keys[row]]] = row
            starts[keys[row]] += 1
        for i in range(count, 0, -1):
            starts[i] = starts[i - 1]
        starts[0] = 0


def order_by_falling(const double[::1] scores, int32_t[::1] rows, const int64_t[::1] starts, int first, int last):
    """Reorder each group of `rows` in place. Rows that tie keep their order."""
    cdef uint32_t* counters = workspace(starts, first, last, 2 * sizeof(Keyed))
    cdef Keyed* entries = <Keyed*>(counters + <Py_ssize_t>COUNTERS)
    cdef Py_ssize_t g, i, n
    with nogil:
        for g in range(first, last):
            n = starts[g + 1] - starts[g]
            for i in range(n):
                entries[i].row = rows[starts[g] + i]
                entries[i].key = ~encode(scores[entries[i].row])
            sort(entries, entries + n, counters, n)
            for i in range(n):
                rows[starts[g] + i] = entries[i].row
    free(counters)


cdef struct Scale:
    uint64_t low, high
    int shift, per_side


cdef inline Py_ssize_t bucket_of(Scale scale, uint64_t key, uint8_t true) noexcept nogil:
    return ((min(max(key, scale.low), scale.high) - scale.low) >> scale.shift) + (true & 1) * scale.per_side


cdef class Buckets:
    """Splits scores into negatives then positives, and each side into rising ranges. The outer ones have no end."""

    cdef Scale scale

    def __init__(self, double low, double high, int per_side):
        shift = max(0, bit_length(encode(high) - encode(low)) - bit_length(per_side - 1))
        self.scale = Scale(encode(low), encode(high), shift, per_side)

    def count(self, const double[::1] scores, const uint8_t[::1] true, int64_t[::1] sizes):
        cdef Py_ssize_t i
        cdef Scale scale = self.scale
        with nogil:
            for i in range(scores.shape[0]):
                sizes[bucket_of(scale, encode(scores[i]), true[i])] += 1

    def fill(self, const double[::1] scores, const uint8_t[::1] true, int64_t[::1] places, uint64_t[::1] keys):
        cdef Py_ssize_t i, bucket, place
        cdef Scale scale = self.scale
        cdef uint64_t key
        with nogil:
            for i in range(scores.shape[0]):
                key = encode(scores[i])
                bucket = bucket_of(scale, key, true[i])
                place = places[bucket]
                keys[place], places[bucket] = key, place + 1


def sort_buckets(uint64_t[::1] keys, const int64_t[::1] starts, int first, int last):
    """Sort each bucket, and turn its keys back into scores in place."""
    cdef uint32_t* counters = workspace(starts, first, last, sizeof(uint64_t))
    cdef uint64_t* spare = <uint64_t*>(counters + <Py_ssize_t>COUNTERS)
    cdef Py_ssize_t g, i
    cdef double score
    with nogil:
        for g in range(first, last):
            if starts[g + 1] > starts[g]:
                sort(&keys[starts[g]], spare, counters, starts[g + 1] - starts[g])
            for i in range(starts[g], starts[g + 1]):
                score = decode(keys[i])
                memcpy(&keys[i], &score, 8)
    free(counters)


@cython.final
cdef class PositiveIndex:
    """The positives' rising scores, padded with a WINDOW of infinities; and a table of where each equal step of value starts."""

    cdef const double[::1] padded
    cdef uint32_t[::1] starts
    cdef double low, scale, last

    def __init__(self, const double[::1] padded, double low, double high, uint32_t[::1] starts):
        """`starts` comes as zeros. The steps run from `low` to `high`, and the outer ones have no end."""
        cdef Py_ssize_t i
        self.padded, self.starts, self.low, self.last = padded, starts, low, starts.shape[0] - 2
        self.scale = self.last / (high - low) if high > low else 0
        with nogil:
            for i in range(padded.shape[0] - WINDOW):
                starts[self.step_of(padded[i]) + 1] += 1
            for i in range(1, starts.shape[0]):
                starts[i] += starts[i - 1]

    cdef inline Py_ssize_t step_of(self, double score) noexcept nogil:
        cdef double step = (score - self.low) * self.scale
        step = step if step > 0 else 0
        return <Py_ssize_t>(step if step < self.last else self.last)

    def count_negatives(self, const double[::1] scores, const uint8_t[::1] true, uint32_t[::1] counts):
        """Of the negatives, counts[2 i] gets those just below positive i, and counts[2 i + 1] those that tie with it.

        Each stage is a loop of its own, so that many of its reads from memory are under way at once.
        """
        cdef double[BATCH] negatives
        cdef uint32_t[BATCH] steps, places
        cdef const double* padded = &self.padded[0]
        cdef const uint32_t* starts = &self.starts[0]
        cdef Py_ssize_t batch, i, k, n, place, half, size
        with nogil:
            for batch in range(scores.shape[0] // BATCH + 1):
                n = 0
                for i in range(batch * BATCH, min((batch + 1) * BATCH, scores.shape[0])):
                    negatives[n] = scores[i]
                    n += not true[i]
                for i in range(n):
                    steps[i] = self.step_of(negatives[i])
                    prefetch(starts + steps[i])
                for i in range(n):
                    places[i] = starts[steps[i]]
                    prefetch(padded + places[i])
                    prefetch(&counts[2 * places[i]])
                for i in range(n):
                    place = places[i]
                    if padded[place + WINDOW - 1] < negatives[i]:
                        size = starts[steps[i] + 1] - place
                        while size >= WINDOW:
                            half = size >> 1
                            place += half if padded[place + half - 1] < negatives[i] else 0
                            size -= half
                    size = 0
                    for k in range(WINDOW - 1):
                        size += padded[place + k] < negatives[i]
                    places[i] = 2 * (place + size) + (padded[place + size] <= negatives[i])
                for i in range(n):
                    counts[places[i]] += 1
