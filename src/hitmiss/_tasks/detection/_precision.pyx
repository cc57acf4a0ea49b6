"""Average precision from matches. It needs only each hit's place in its class's ranking."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc

cpdef enum Flag:  # of a prediction. Bits 0 to 3 say whether it lies in each size range
    MATCHED = 16  # in some lane
    TIED = 32  # with the next of the ranking, in the same image

cdef struct Event:  # a matched prediction
    uint64_t hit
    uint64_t excused  # the lanes in which it is in the size range but no FP
    int64_t ahead  # predictions in the size range that rank before it
    int64_t times  # its copies, one after another


def flag(
    const double[:, ::1] xywh, const int32_t[::1] rank, const uint64_t[::1] hit, const uint64_t[::1] absorbed,
    const double[:, ::1] size_ranges, int32_t cap, uint8_t[::1] flags, const double[::1] areas=None,
):
    """A prediction that is past the cap, or absorbed in every lane, gets no flag, and so plays no part.

    Without `areas`, its box gives its size.
    """
    cdef Py_ssize_t row, size
    cdef double area
    cdef uint8_t bits
    cdef bint has_areas = areas is not None
    with nogil:
        for row in range(flags.shape[0]):
            area = areas[row] if has_areas else xywh[row, 2] * xywh[row, 3]
            bits = MATCHED * ((hit[row] | absorbed[row]) != 0)
            for size in range(size_ranges.shape[0]):
                bits |= ((area >= size_ranges[size, 0]) & (area <= size_ranges[size, 1])) << size
            flags[row] = bits * ((rank[row] < cap) & (~absorbed[row] != 0))


cdef void hits_to_reach(const double[::1] recalls, double truths, Py_ssize_t* needed) noexcept nogil:
    """The same at every level, so these divisions are done once for a class."""
    cdef Py_ssize_t i, step
    for step in range(recalls.shape[0]):
        i = max(1, <Py_ssize_t>(recalls[step] * truths + 0.5))  # the nearest, so only the next can be the first
        needed[step] = i + (i / truths < recalls[step])


cdef double area_under(
    double* precisions, Py_ssize_t hits, double truths, const Py_ssize_t* needed, Py_ssize_t steps
) noexcept nogil:
    """`precisions[i]` comes as the number of FP before hit i + 1, or as infinity where the next hit has as many."""
    cdef Py_ssize_t i, step
    cdef double best = 0, total = 0
    for i in range(hits - 1, -1, -1):
        best = max(best, (i + 1.0) / (precisions[i] + (i + 1.0) + DBL_EPSILON))
        precisions[i] = best
    if not steps:
        for i in range(hits):
            total += precisions[i]
        return total / truths
    precisions[hits] = 0  # for the steps that are not reached
    for step in range(steps):
        total += precisions[min(needed[step] - 1, hits)]
    return total / steps


cdef class Ranked:
    """Predictions in ranking order. `hit` and `absorbed` hold only the MATCHED ones."""

    cdef:
        const uint8_t[::1] flags
        const int64_t[::1] starts, event_starts
        const uint64_t[::1] hit, absorbed
        const double[::1] recalls

    def __init__(self, flags, starts, hit, absorbed, event_starts, recalls):
        self.flags, self.starts, self.event_starts = flags, starts, event_starts
        self.hit, self.absorbed, self.recalls = hit, absorbed, recalls

    def accumulate(
        self, int size, const int32_t[::1] images, const int32_t[::1] draws, int most_draws,
        const double[::1] truths, double[:, ::1] ap, double[:, ::1] recall, int first, int last,
        double[:, :, ::1] curves=None, int64_t[:, :, ::1] hits_needed=None,
    ):
        """Fill `ap` and `recall` by class and level. With `draws`, each image counts that many times.

        `curves` and `hits_needed` get, for each recall step that is reached, the precision and the hits that reach it.
        """
        cdef Py_ssize_t label, level, e, count, copies, hits, gained, room = 1, levels = ap.shape[1], steps = self.recalls.shape[0]
        cdef int64_t excused
        cdef int lane
        cdef bint resampled = draws is not None, has_curves = curves is not None
        for label in range(first, last):
            room = max(room, (self.event_starts[label + 1] - self.event_starts[label]) * most_draws + 2)
        cdef Event* events = <Event*>malloc(room * (sizeof(Event) + sizeof(double)) + steps * sizeof(Py_ssize_t))
        if not events:
            raise MemoryError
        cdef double* precisions = <double*>(events + room) + 1  # what is no hit is written before the first
        cdef Py_ssize_t* needed = <Py_ssize_t*>(precisions - 1 + room)
        with nogil:
            for label in range(first, last):
                count = self.repeat(label, size, images, draws, events) if resampled else self.list(label, size, events)
                if truths[label]:
                    hits_to_reach(self.recalls, truths[label], needed)
                copies = 0
                for e in range(count if resampled else 0):
                    copies += events[e].times
                for level in range(levels):
                    lane, hits, excused = 1 + size * levels + level, 0, 0
                    for e in range(copies):
                        precisions[e] = INFINITY
                    for e in range(count):
                        gained = -((events[e].hit >> lane) & 1)
                        hits += events[e].times & gained
                        precisions[(hits & gained) - 1] = events[e].ahead - excused
                        excused += events[e].times & -((events[e].excused >> lane) & 1)
                    ap[label, level] = area_under(precisions, hits, truths[label], needed, steps) if truths[label] else NAN
                    recall[label, level] = hits / truths[label] if truths[label] else NAN
                    for e in range(steps if has_curves and truths[label] else 0):
                        if needed[e] <= hits:
                            curves[label, level, e], hits_needed[label, level, e] = precisions[needed[e] - 1], needed[e]
        free(events)

    cdef inline Event event(self, Py_ssize_t e, int64_t in_range, int64_t ahead, int64_t times) noexcept nogil:
        return Event(self.hit[e], (self.hit[e] | self.absorbed[e]) * in_range, ahead, times)

    cdef Py_ssize_t list(self, Py_ssize_t label, int size, Event* events) noexcept nogil:
        cdef Py_ssize_t place, count = 0, first = self.event_starts[label]
        cdef int64_t in_range, ahead = 0
        for place in range(self.starts[label], self.starts[label + 1]):
            in_range = (self.flags[place] >> size) & 1
            events[count].ahead, events[count].excused = ahead, in_range  # kept only if it is MATCHED: no branch
            count += (self.flags[place] & MATCHED) != 0
            ahead += in_range
        for place in range(count):
            events[place] = self.event(first + place, events[place].excused, events[place].ahead, 1)
        return count

    cdef Py_ssize_t repeat(
        self, Py_ssize_t label, int size, const int32_t[::1] images, const int32_t[::1] draws, Event* events,
    ) noexcept nogil:
        """As `list`, had each image been copied. Predictions that tie within an image repeat as one run."""
        cdef Py_ssize_t i, e, end, count = 0, place = self.starts[label], first = self.event_starts[label]
        cdef Py_ssize_t last = self.event_starts[label + 1] - 1
        cdef int64_t in_range, is_matched, times, ahead = 0
        cdef int32_t copy
        while first <= last:
            if not self.flags[place] & TIED:
                in_range, is_matched = (self.flags[place] >> size) & 1, (self.flags[place] & MATCHED) != 0
                times = draws[images[place]]
                events[count] = self.event(first, in_range, ahead, times)  # kept only if it counts: no branch
                count, first, ahead = count + (is_matched & (times > 0)), first + is_matched, ahead + times * in_range
                place += 1
                continue
            end = place + 1
            while self.flags[end - 1] & TIED:
                end += 1
            for copy in range(draws[images[place]]):
                e = first
                for i in range(place, end):
                    in_range = (self.flags[i] >> size) & 1
                    if self.flags[i] & MATCHED:
                        events[count] = self.event(e, in_range, ahead, 1)
                        count, e = count + 1, e + 1
                    ahead += in_range
            for i in range(place, end):
                first += (self.flags[i] & MATCHED) != 0
            place = end
        return count
