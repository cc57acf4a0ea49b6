"""Reads the tokens of strict JSON. Each function returns where its token ends, and none reads at or past `end`."""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport strtod
from libc.string cimport memchr, memcmp, memcpy

ctypedef const uint8_t* Text  # a place in the file; NULL once the scanner has given up

cdef extern from "bits.h" nogil:
    uint64_t word_at(Text at)
    uint32_t bytes_between(Text at, uint8_t low, uint8_t high)
    int lowest_bit(uint64_t word)
    int highest_bit(uint64_t word)
    double nearest_quotient(uint64_t dividend, uint64_t divisor)

cdef extern from *:
    """
    static const double POWERS_OF_TEN[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    """
    const double POWERS_OF_TEN[8]

cdef enum:
    DEEPEST = 32
    LONGEST_NUMBER = 63
    WORD = 8  # bytes; so many digits are converted at once
    VECTOR = 16  # and so many bytes are classed at once
    BLOCK = 64
    DIGITS_IN_A_WORD = 19
    MOST_DECIMALS = 22  # ten to this power is exact as a double, and five to it as a word


cdef inline bint is_digit(Text at, Text end) noexcept nogil:
    return at < end and <uint8_t>(at[0] - c'0') < 10


cdef inline bint starts_with(Text at, Text end, const char* word, Py_ssize_t length) noexcept nogil:
    return end - at >= length and memcmp(at, word, length) == 0


cdef inline Text skip_space(Text at, Text end) noexcept nogil:
    while at < end and at[0] <= c' ' and (at[0] == c' ' or at[0] == c'\n' or at[0] == c'\r' or at[0] == c'\t'):
        at += 1
    return at


cdef inline Text expect(Text at, Text end, uint8_t mark) noexcept nogil:
    """Pass one mark, and the space around it."""
    if at == NULL:
        return NULL
    if end - at > 2 and at[0] == mark:  # as Python writes it, or with no space
        if at[1] > c' ':
            return at + 1
        if at[1] == c' ' and at[2] > c' ':
            return at + 2
    at = skip_space(at, end)
    return skip_space(at + 1, end) if at < end and at[0] == mark else NULL


cdef inline Text read_digits(Text at, Text end, uint64_t* digits) noexcept nogil:
    cdef uint64_t value = digits[0]
    while is_digit(at, end):
        value = value * 10 + (at[0] - c'0')
        at += 1
    digits[0] = value
    return at


cdef inline int64_t value_of_digits(uint64_t word, size_t count) noexcept nogil:
    """Of one to eight digits: neighbours are joined into pairs, the pairs into fours, and those into the whole."""
    word <<= 8 * (WORD - count)
    word = (word & 0x0F0F0F0F0F0F0F0FULL) * ((10ULL << 8) + 1) >> 8
    word = (word & 0x00FF00FF00FF00FFULL) * ((100ULL << 16) + 1) >> 16
    return (word & 0x0000FFFF0000FFFFULL) * ((10000ULL << 32) + 1) >> 32


cdef inline Text read_integer(Text at, Text end, int64_t* value) noexcept nogil:
    cdef uint64_t digits = 0
    cdef int count = lowest_bit(~bytes_between(at, c'0', c'9')) if end - at >= VECTOR else 0
    if 0 < count <= WORD:
        value[0] = value_of_digits(word_at(at), count)
    else:
        count = min(read_digits(at, end, &digits) - at, <Py_ssize_t>DIGITS_IN_A_WORD)
        value[0] = digits
    return at + count if 0 < count < DIGITS_IN_A_WORD and (at[0] != c'0') | (count == 1) else NULL


cdef inline Text read_number(Text at, Text end, double* value) noexcept nogil:
    """A short number with no sign, as most are, is read without a branch on its length, which cannot be foreseen."""
    if end - at < VECTOR:
        return read_any_number(at, end, value)
    cdef uint32_t others = ~bytes_between(at, c'0', c'9')
    cdef size_t whole = lowest_bit(others), length = lowest_bit(others & (others - 1)), decimals = length - whole - 1
    if not 0 < whole < WORD or (at[0] == c'0') * whole > 1:
        return read_any_number(at, end, value)
    cdef uint64_t digits = word_at(at), after_point = ~0ULL << (8 * whole)
    if at[whole] != c'.':
        value[0], length = value_of_digits(digits, whole), whole
    elif decimals and length <= WORD + 1:
        digits ^= (digits ^ word_at(at + 1)) & after_point
        value[0] = value_of_digits(digits, length - 1) / POWERS_OF_TEN[decimals]  # both exact, so correctly rounded
    else:
        return read_any_number(at, end, value)
    return at + length if (at[length] | 32) != c'e' else read_any_number(at, end, value)


cdef inline Text read_any_number(Text start, Text end, double* value) noexcept nogil:
    """Pass a number; and convert it, unless `value` is NULL."""
    cdef uint64_t digits = 0
    cdef bint negative = start < end and start[0] == c'-'
    cdef Text first = start + negative, point = read_digits(first, end, &digits), at = point
    if point == first or (point - first > 1 and first[0] == c'0'):
        return NULL
    if at < end and at[0] == c'.':
        at = read_digits(point + 1, end, &digits)
        if at == point + 1:
            return NULL
    if at < end and (at[0] | 32) == c'e':
        at += 2 if at + 1 < end and (at[1] == c'+' or at[1] == c'-') else 1
        return convert(start, read_digits(at, end, &digits), value) if is_digit(at, end) else NULL
    if value == NULL:
        return at
    cdef Py_ssize_t decimals = max(at - point - 1, 0)
    while first < at and first[0] <= c'0':  # leading zeros take no room in `digits`
        first += 1
    if at - first > DIGITS_IN_A_WORD or decimals > MOST_DECIMALS:
        return convert(start, at, value)
    cdef double size = decimal_value(digits, decimals)
    value[0] = -size if negative and digits else size
    return at if size == size else convert(start, at, value)


cdef inline double decimal_value(uint64_t digits, int decimals) noexcept nogil:
    """Correctly rounded, or NaN. A 32-bit float that was written in full has more digits than a double holds."""
    cdef uint64_t fives = 1, factor = 5
    cdef int bit
    for bit in range(5):
        fives, factor = fives * (factor if decimals >> bit & 1 else 1), factor * factor
    if digits <= 1ULL << 53 or not decimals:
        return <double>digits / (<double>fives * (1 << decimals))
    return nearest_quotient(digits, fives) / (1 << decimals)


cdef inline Text convert(Text start, Text stop, double* value) noexcept nogil:
    cdef char copy[LONGEST_NUMBER + 1]
    cdef char* rest
    if value == NULL:
        return stop
    if stop - start > LONGEST_NUMBER:
        return NULL
    memcpy(copy, start, stop - start)
    copy[stop - start] = 0
    value[0] = strtod(copy, &rest)  # stops short in a locale with a decimal comma
    return stop if rest - copy == stop - start and isfinite(value[0]) else NULL


cdef inline Text skip_string(Text at, Text end, bint escapes) noexcept nogil:
    cdef int i
    if at == NULL or at == end or at[0] != c'"':
        return NULL
    at += 1
    while at < end and at[0] != c'"':
        if at[0] < c' ':
            return NULL
        if at[0] == c'\\':
            at += 1
            if not escapes or at == end or not memchr(b'"\\/bfnrtu', at[0], 9):
                return NULL
            for i in range(4 if at[0] == c'u' else 0):
                at += 1
                if not (is_digit(at, end) or (at < end and c'a' <= (at[0] | 32) <= c'f')):
                    return NULL
        at += 1
    return at + 1 if at < end else NULL


cdef inline uint64_t block_between(Text at, uint8_t low, uint8_t high) noexcept nogil:
    cdef uint64_t bits = 0
    cdef int part
    for part in range(BLOCK // VECTOR):
        bits |= <uint64_t>bytes_between(at + VECTOR * part, low, high) << (VECTOR * part)
    return bits


cdef inline Text skip_plain_numbers(Text at, Text end) noexcept nogil:
    """From an entry of a list, pass the numbers like 12.5 that a comma follows. Polygons are most of a truth file.

    Each word has a bit for each byte of a block, so a shift to the left looks at the byte before.
    """
    cdef uint64_t digits, points, commas, spaces, faults
    while end - at >= BLOCK:
        digits, points = block_between(at, c'0', c'9'), block_between(at, c'.', c'.')
        commas, spaces = block_between(at, c',', c','), block_between(at, c' ', c' ')
        faults = ~(digits | points | commas | spaces)
        faults |= (points | commas) & ~(digits << 1)
        faults |= spaces & ~((commas | spaces) << 1)
        faults |= points & (digits + (points << 1))  # the carry runs through the decimals, to a second point
        faults |= block_between(at, c'0', c'0') & ~((digits | points) << 1) & (digits >> 1)  # a leading zero
        commas &= (faults & (~faults + 1)) - 1
        if not commas:
            break
        at = skip_space(at + highest_bit(commas) + 1, end)
        if faults:
            break
    return at


cdef inline Text skip_value(Text at, Text end, int depth) noexcept nogil:
    cdef uint8_t closer
    cdef Text after
    if at == NULL or at == end or depth > DEEPEST:
        return NULL
    if at[0] == c'"':
        return skip_string(at, end, True)
    if starts_with(at, end, b"true", 4) or starts_with(at, end, b"null", 4):
        return at + 4
    if starts_with(at, end, b"false", 5):
        return at + 5
    if at[0] != c'[' and at[0] != c'{':
        return read_any_number(at, end, NULL)
    closer, at = c']' if at[0] == c'[' else c'}', skip_space(at + 1, end)
    if at < end and at[0] == closer:
        return at + 1
    if closer == c']' and is_digit(at, end):
        at = skip_plain_numbers(at, end)
    while True:
        if closer == c'}':
            at = expect(skip_string(at, end, True), end, c':')
        at = skip_value(at, end, depth + 1)
        after = expect(at, end, c',')
        if after == NULL:
            return expect(at, end, closer)
        at = after
