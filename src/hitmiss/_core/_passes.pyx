"""Single passes over labels, scores and boxes, where NumPy would need several and an array for each."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

ctypedef fused Code:
    uint8_t
    int32_t

ctypedef fused Times:  # a unit that stands for many items may be drawn a fraction of times, or billions
    int32_t
    double

ctypedef fused OtherCode:
    uint8_t
    int32_t


def number_from(const int64_t[::1] values, int64_t lowest, Code[::1] codes, uint8_t[::1] seen):
    """Stops and returns False at a value that has no place in `seen`."""
    cdef Py_ssize_t i = 0, n = values.shape[0]
    cdef uint64_t code, span = seen.shape[0]
    with nogil:
        while i < n:
            code = <uint64_t>values[i] - <uint64_t>lowest
            if code >= span:
                break
            codes[i] = <Code>code
            if not seen[code]:  # a store each time would keep the threads fighting over `seen`
                seen[code] = 1
            i += 1
    return i == n


def count_pairs(const Code[::1] rows, const OtherCode[::1] columns, int64_t[:, ::1] cells):
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            cells[rows[i], columns[i]] += 1


def count_keys(const int32_t[::1] keys, int64_t[::1] totals):
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            totals[keys[i]] += 1


def all_within(const double[::1] values, double limit):
    cdef Py_ssize_t i
    cdef double outside = 0  # as a double, so that the compiler can use vectors
    with nogil:
        for i in range(values.shape[0]):
            outside = outside if fabs(values[i]) < limit else 1
    return not outside


def has_negative_side(const double[:, ::1] xywh):
    cdef Py_ssize_t row
    cdef bint found = False
    with nogil:
        for row in range(xywh.shape[0]):
            found |= (xywh[row, 2] < 0) | (xywh[row, 3] < 0)
    return found


def point_bounds(const double[:, :, :] points, const uint8_t[:, ::1] wanted, double[:, ::1] xywh):
    """The upright box around each row of points, or around the wanted ones. It is NaN where one of those is."""
    cdef Py_ssize_t row, k
    cdef double x, y, left, top, right, bottom
    cdef bint is_known, takes_all = wanted is None
    with nogil:
        for row in range(points.shape[0]):
            left, top, right, bottom, is_known = INFINITY, INFINITY, -INFINITY, -INFINITY, True
            for k in range(points.shape[1]):
                if takes_all or wanted[row, k]:
                    x, y = points[row, k, 0], points[row, k, 1]
                    left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
                    is_known &= (x == x) & (y == y)
            if not is_known:
                left = top = NAN
            xywh[row, 0], xywh[row, 1], xywh[row, 2], xywh[row, 3] = left, top, right - left, bottom - top


def trace(
    const double[::1] positives, const double[::1] negatives,
    const double[::1] positive_weights, const double[::1] negative_weights,
    double[::1] thresholds, double[::1] tp, double[::1] fp,
):
    """From two rising lists of scores, write TP and FP at each distinct score, from place 1 on. Returns the end."""
    cdef Py_ssize_t p = positives.shape[0], n = negatives.shape[0], end = 1
    cdef double score, hits = 0, false_positives = 0
    cdef bint weighted = positive_weights is not None
    with nogil:
        while p or n:
            score = positives[p - 1] if p and (not n or positives[p - 1] > negatives[n - 1]) else negatives[n - 1]
            while p and positives[p - 1] == score:
                p -= 1
                hits += positive_weights[p] if weighted else 1
            while n and negatives[n - 1] == score:
                n -= 1
                false_positives += negative_weights[n] if weighted else 1
            thresholds[end], tp[end], fp[end] = score, hits, false_positives
            end += 1
    return end


def find_steps(
    const double[::1] positives, const double[::1] negatives, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t below,
    uint32_t[:, ::1] steps,
):
    """For each distinct score of positives[start:stop], falling: the positives down to it, and the negatives above
    it and down to it. Row 0 is where the walk sets out, with `below` negatives still to come. Returns the end."""
    cdef Py_ssize_t p = stop, n = below, end = 1
    cdef double score
    steps[0, 0] = positives.shape[0] - stop
    with nogil:
        while p > start:
            score = positives[p - 1]
            while p and positives[p - 1] == score:
                p -= 1
            while n and negatives[n - 1] > score:
                n -= 1
            steps[end, 1] = negatives.shape[0] - n
            while n and negatives[n - 1] == score:
                n -= 1
            steps[end, 0], steps[end, 2] = positives.shape[0] - p, negatives.shape[0] - n
            end += 1
    return end


def pick_flagged(const double[::1] values, const uint8_t[::1] flags, double[::1] picked):
    """`picked` has one place to spare."""
    cdef Py_ssize_t i, count = 0
    with nogil:
        for i in range(values.shape[0]):
            picked[count] = values[i]
            count += flags[i] & 1


def accumulate(uint32_t[::1] counts):
    cdef Py_ssize_t i
    cdef uint32_t total = 0
    with nogil:
        for i in range(counts.shape[0]):
            total += counts[i]
            counts[i] = total


def steps_of_counts(
    const double[::1] positives, const uint32_t[::1] up_to, Py_ssize_t start, Py_ssize_t stop, uint32_t[:, ::1] steps
):
    """As `find_steps`, from the negatives below each distinct positive, at 2 i, and up to it, at 2 i + 1."""
    cdef Py_ssize_t p, end = 1
    cdef uint32_t negatives = up_to[up_to.shape[0] - 1]
    steps[0, 0] = positives.shape[0] - stop
    with nogil:
        for p in range(stop - 1, start - 1, -1):
            if p == start or positives[p - 1] != positives[p]:
                steps[end, 0] = positives.shape[0] - p
                steps[end, 1], steps[end, 2] = negatives - up_to[2 * p + 1], negatives - up_to[2 * p]
                end += 1
    return end


def area_sums(const uint32_t[:, ::1] steps, const double[::1] positive_totals, const double[::1] negative_totals):
    """The numerators of 1 - AUC and of AP. Totals turn a number of rows into their weight."""
    cdef Py_ssize_t i
    cdef double tp, above, fp, misordered = 0, precisions = 0
    cdef bint weighted = positive_totals is not None
    cdef double before = positive_totals[steps[0, 0]] if weighted else steps[0, 0]
    with nogil:
        for i in range(1, steps.shape[0]):
            if weighted:
                tp, above, fp = positive_totals[steps[i, 0]], negative_totals[steps[i, 1]], negative_totals[steps[i, 2]]
            else:
                tp, above, fp = steps[i, 0], steps[i, 1], steps[i, 2]
            misordered += (tp - before) * (above + fp) / 2
            precisions += (tp - before) * tp / (tp + fp + (tp == 0))
            before = tp
    return misordered, precisions


def running_totals(const int32_t[::1] units, const int32_t[::1] draws, const double[::1] weights, double[::1] totals):
    """totals[i]: the weight of the last i rows in a resample, where each row counts as often as its unit was drawn."""
    cdef Py_ssize_t i, n = units.shape[0]
    cdef int64_t count = 0
    cdef bint weighted = weights is not None
    with nogil:
        totals[0] = 0
        if weighted:
            for i in range(n):
                totals[i + 1] = totals[i] + draws[units[n - 1 - i]] * weights[n - 1 - i]
        else:
            for i in range(n):
                count += draws[units[n - 1 - i]]
                totals[i + 1] = count


def draw(uint64_t seed, const int32_t[::1] ranks, uint8_t[::1] times, int32_t[::1] draws):
    """Draw len(draws) units with replacement, by the SplitMix64 generator, and count how often each came.

    `times` comes as zeros. Bytes stay in the cache, and the chance that a unit comes 256 times is below 1e-490.
    """
    cdef uint64_t i, bits, n = draws.shape[0]
    cdef bint is_ranked = ranks is not None
    with nogil:
        for i in range(n):
            seed += 0x9E3779B97F4A7C15ULL
            bits = (seed ^ (seed >> 30)) * 0xBF58476D1CE4E5B9ULL
            bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
            times[(((bits ^ (bits >> 31)) >> 32) * n) >> 32] += 1
        for i in range(n):
            draws[i] = times[ranks[i] if is_ranked else i]


def resampled_sums(
    const Times[:, ::1] draws, const int32_t[::1] units, const double[::1] amounts, const int64_t[::1] starts,
    double[:, ::1] sums,
):
    """By resample and group: the sum of the group's amounts, each as often as its unit was drawn. None counts as 1."""
    cdef Py_ssize_t resample, group, i
    cdef int64_t count
    cdef double total
    cdef const Times* times
    cdef bint weighted = amounts is not None
    with nogil:
        for resample in range(draws.shape[0]):
            times = &draws[resample, 0]
            for group in range(sums.shape[1]):
                count, total = 0, 0
                if weighted:
                    for i in range(starts[group], starts[group + 1]):
                        total += amounts[i] * times[units[i]]
                elif Times is int32_t:
                    for i in range(starts[group], starts[group + 1]):
                        count += times[units[i]]
                else:
                    for i in range(starts[group], starts[group + 1]):
                        total += times[units[i]]
                sums[resample, group] = total + count


def calibrate(const double[::1] chances, const uint8_t[::1] true, const double[::1] weights, double[:, :, ::1] bins):
    """Add each row's weight and chance to bins[its bin, its outcome]. Returns the sums of squared error and log loss."""
    cdef Py_ssize_t i, count = bins.shape[0]
    cdef double chance, given, weight = 1, squares = 0, loss = 0, product = 1
    cdef double* sums
    cdef bint weighted = weights is not None
    with nogil:
        for i in range(chances.shape[0]):
            chance = chances[i]
            given = min(max(fabs((1 - true[i]) - chance), DBL_EPSILON), 1 - DBL_EPSILON)  # to what happened
            if weighted:
                weight = weights[i]
                loss -= weight * log(given)
            else:  # one logarithm serves many rows
                product *= given
                if product < 1e-280:
                    loss -= log(product)
                    product = 1
            squares += weight * (chance - true[i]) * (chance - true[i])
            sums = &bins[min(<size_t><Py_ssize_t>(chance * count), <size_t>count - 1), true[i] & 1, 0]
            sums[0], sums[1] = sums[0] + weight, sums[1] + weight * chance
    return squares, loss - log(product)
