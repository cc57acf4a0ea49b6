"""The one matcher: greedy, by falling score, for up to 64 sets of rules at once.

Each set of rules is a *lane*, one bit of a word: an overlap to reach, and the truths to ignore. A prediction takes
the free truth that it overlaps most. A regular truth beats an ignored one, and of equal overlaps the later wins.
With `best_only` (Pascal VOC) it tries only the truth that it overlaps most, the first of equals.

The overlaps of upright boxes are worked out on the way. For any other shape, `list_pairs` first lists the pairs whose
bounds meet, the shape's geometry gives their overlaps, and the matcher chooses among those.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc

cpdef enum Relation:
    SAME_CLASS
    OTHER_CLASS
    ANY_CLASS

cpdef enum Kind:
    REUSABLE = 1  # any number of predictions may take it
    CROWD = 2  # its overlap is the share of the prediction that lies inside it

cdef enum:
    FEW = 16  # among more truths than this, a prediction tries only the crowds and those near it

FEW_TRUTHS = FEW
cdef double SLACK = 1.001  # so that rounding hides no truth that is just near enough

cdef struct Box:
    double left, top, right, bottom, area

cdef struct Truth:
    Box box
    uint64_t ignored, taken
    int32_t row, label
    uint8_t kind

cdef struct Scene:  # the truths of one image
    Truth* truths
    Py_ssize_t count
    Py_ssize_t unsorted  # so many come first, and every prediction tries them; the rest run from left to right
    double widest  # of the rest
    uint64_t classes  # a bit for each, modulo 64

cdef struct Candidate:
    Truth* truth
    double overlap
    uint64_t lanes


cdef inline Box box_at(const double* xywh, double margin) noexcept nogil:
    cdef double width = xywh[2] + margin, height = xywh[3] + margin
    return Box(xywh[0], xywh[1], xywh[0] + width, xywh[1] + height, width * height)


cdef inline double overlap_of(const Box* pred, const Truth* truth) noexcept nogil:
    """The order of operations is that of pycocotools, to the last bit."""
    cdef double width = min(pred.right, truth.box.right) - max(pred.left, truth.box.left)
    cdef double height = min(pred.bottom, truth.box.bottom) - max(pred.top, truth.box.top)
    if min(width, height) <= 0:
        return 0
    cdef double shared = width * height
    return shared / (pred.area if truth.kind & CROWD else pred.area + truth.box.area - shared)


def box_overlaps(const double[:, ::1] pred, const double[:, ::1] truth, const uint8_t[::1] crowd, double[::1] result):
    """The IoU of the two boxes in each row, as the matcher sees it."""
    cdef Py_ssize_t pair
    cdef Box box
    cdef Truth other
    for pair in range(result.shape[0]):
        box, other.box, other.kind = box_at(&pred[pair, 0], 0), box_at(&truth[pair, 0], 0), CROWD * crowd[pair]
        result[pair] = overlap_of(&box, &other)


cdef inline bint meet(const Box* a, const Box* b) noexcept nogil:
    return (a.left <= b.right) & (b.left <= a.right) & (a.top <= b.bottom) & (b.top <= a.bottom)


cdef inline Py_ssize_t first_from(const Scene* scene, double left) noexcept nogil:
    cdef Py_ssize_t half, low = scene.unsorted, n = scene.count - low
    while n > 1:
        half = n >> 1
        low += half if scene.truths[low + half - 1].box.left < left else 0
        n -= half
    return low


cdef inline bint beats(const Candidate* a, const Candidate* b, bint first_wins) noexcept nogil:
    if b == NULL or a.overlap != b.overlap:
        return b == NULL or a.overlap > b.overlap
    return (a.truth.row < b.truth.row) == first_wins


@cython.final
cdef class Matcher:
    cdef:
        const double[:, ::1] pred_boxes, truth_boxes
        const int32_t[::1] pred_labels, truth_labels, pred_rows, truth_rows
        const int64_t[::1] pred_starts, truth_starts
        const uint8_t[::1] kinds
        const uint64_t[::1] ignored, lanes_reached
        const double[::1] levels
        double margin
        Relation relation
        bint best_only
        uint64_t[::1] hit, absorbed
        int32_t[::1] partner, rank
        int32_t[:, ::1] every_partner
        bint listed, recording
        const int64_t[::1] pair_starts
        const int32_t[::1] pair_places
        const double[::1] pair_overlaps

    def __init__(self, pred, truth, kinds, ignored, margin, relation):
        """`pred` and `truth` are (xywh, labels, rows by image, starts).

        Where an image has more than a FEW truths, its rows hold the crowds first, then the others from left to right.
        """
        self.pred_boxes, self.pred_labels, self.pred_rows, self.pred_starts = pred
        self.truth_boxes, self.truth_labels, self.truth_rows, self.truth_starts = truth
        self.kinds, self.ignored, self.margin, self.relation = kinds, ignored, margin, relation

    def use_rules(self, levels, lanes_reached, best_only, results):
        """What `run` needs. `levels` rise, and `lanes_reached[i]` are the lanes that ask for no more than `levels[i]`.

        Of the results, `partner` is the truth taken in lane 0.
        """
        self.levels, self.lanes_reached, self.best_only = levels, lanes_reached, best_only
        self.hit, self.absorbed, self.partner, self.rank = results

    def list_pairs(self, int first, int last, int64_t[::1] starts, int32_t[::1] places):
        """Find the pairs whose boxes meet, as places in `truth_rows` for each place in `pred_rows`.

        With no `places`, it only counts each prediction's pairs, into the next entry of `starts`.
        """
        cdef Py_ssize_t image, i, t, found
        cdef bint counting = places is None
        cdef int32_t label
        cdef Box box
        cdef Scene scene
        cdef Truth* truths = <Truth*>self.workspace(first, last, sizeof(Truth))
        with nogil:
            for image in range(first, last):
                scene = self.scene_of(image, truths)
                for i in range(self.pred_starts[image], self.pred_starts[image + 1]):
                    box, label = box_at(&self.pred_boxes[self.pred_rows[i], 0], 0), self.pred_labels[self.pred_rows[i]]
                    found, t = 0, 0
                    while self.may_match(&scene, label):
                        if t == scene.unsorted:
                            t = first_from(&scene, box.left - SLACK * scene.widest)
                        if t == scene.count or (t >= scene.unsorted and truths[t].box.left > box.right):
                            break
                        if self.relates(label, truths[t].label) and meet(&box, &truths[t].box):
                            if not counting:
                                places[starts[i] + found] = self.truth_starts[image] + t
                            found += 1
                        t += 1
                    if counting:
                        starts[i + 1] = found
        free(truths)

    def use_pairs(self, starts, places, overlaps):
        """Choose among these pairs, by these overlaps, in place of those of the boxes."""
        self.listed, self.pair_starts, self.pair_places, self.pair_overlaps = True, starts, places, overlaps

    def record(self, every_partner):
        """Note the truth that each prediction takes in every lane, not only in lane 0."""
        self.recording, self.every_partner = True, every_partner

    def run(self, int first, int last):
        cdef Py_ssize_t image
        cdef Scene scene
        cdef Truth* truths = <Truth*>self.workspace(first, last, sizeof(Truth) + sizeof(Candidate))
        with nogil:
            for image in range(first, last):
                scene = self.scene_of(image, truths)
                self.match_image(image, &scene, <Candidate*>(truths + scene.count))
        free(truths)

    cdef void* workspace(self, int first, int last, size_t size) except NULL:
        """`size` bytes for each truth of the fullest image."""
        cdef Py_ssize_t image, most = 1
        for image in range(first, last):
            most = max(most, self.truth_starts[image + 1] - self.truth_starts[image])
        cdef void* room = malloc(most * size)
        if not room:
            raise MemoryError
        return room

    cdef Scene scene_of(self, Py_ssize_t image, Truth* truths) noexcept nogil:
        cdef Scene scene = Scene(truths, self.truth_starts[image + 1] - self.truth_starts[image], 0, 0, 0)
        cdef Py_ssize_t t, row
        cdef Box box
        for t in range(scene.count):
            row = self.truth_rows[self.truth_starts[image] + t]
            box = box_at(&self.truth_boxes[row, 0], self.margin)
            truths[t] = Truth(box, self.ignored[row], 0, row, self.truth_labels[row], self.kinds[row])
            scene.classes |= <uint64_t>1 << (truths[t].label & 63)
            if scene.count <= FEW or truths[t].kind & CROWD:
                scene.unsorted += 1
            else:
                scene.widest = max(scene.widest, box.right - box.left)
        return scene

    cdef void match_image(self, Py_ssize_t image, const Scene* scene, Candidate* candidates) noexcept nogil:
        cdef Py_ssize_t i, t, row, found
        cdef int32_t label, previous = -1, rank = 0
        cdef double width, last_left, level = self.levels[0] / SLACK
        cdef Truth* truths = scene.truths
        cdef Box box
        for i in range(self.pred_starts[image], self.pred_starts[image + 1]):
            row = self.pred_rows[i]
            label = self.pred_labels[row]
            rank = rank + 1 if label == previous else 0
            self.rank[row], previous = rank, label
            if not self.may_match(scene, label):
                continue
            if self.listed:
                self.choose_among_pairs(i, truths, self.truth_starts[image], candidates)
                continue
            box = box_at(&self.pred_boxes[row, 0], self.margin)
            found = 0
            for t in range(scene.unsorted):
                found += self.consider(&box, label, truths + t, candidates + found)
            if scene.unsorted < scene.count:
                # An IoU is at most that of the two boxes' spans from left to right.
                width = box.right - box.left
                t = first_from(scene, box.left - min(SLACK * scene.widest, width / level - width))
                last_left = box.right - level * width
                while t < scene.count and truths[t].box.left <= last_left:
                    found += self.consider(&box, label, truths + t, candidates + found)
                    t += 1
            if found:
                self.choose(row, candidates, found)

    cdef inline bint may_match(self, const Scene* scene, int32_t label) noexcept nogil:
        return self.relation != SAME_CLASS or (scene.classes >> (label & 63)) & 1

    cdef void choose_among_pairs(self, Py_ssize_t i, Truth* truths, Py_ssize_t first, Candidate* candidates) noexcept nogil:
        cdef Py_ssize_t pair, found = 0
        for pair in range(self.pair_starts[i], self.pair_starts[i + 1]):
            found += self.admit(truths + (self.pair_places[pair] - first), self.pair_overlaps[pair], candidates + found)
        if found:
            self.choose(self.pred_rows[i], candidates, found)

    cdef inline bint relates(self, int32_t label, int32_t true_label) noexcept nogil:
        return self.relation == ANY_CLASS or (true_label == label) == (self.relation == SAME_CLASS)

    cdef inline bint consider(self, const Box* box, int32_t label, Truth* truth, Candidate* candidate) noexcept nogil:
        return self.relates(label, truth.label) and self.admit(truth, overlap_of(box, truth), candidate)

    cdef inline bint admit(self, Truth* truth, double overlap, Candidate* candidate) noexcept nogil:
        if not overlap >= self.levels[0]:
            return False
        cdef Py_ssize_t i, level = 0
        for i in range(1, self.levels.shape[0]):
            level += overlap >= self.levels[i]
        candidate[0] = Candidate(truth, overlap, self.lanes_reached[level])
        return True

    cdef void choose(self, Py_ssize_t row, Candidate* candidates, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        cdef Candidate* best = NULL
        if self.best_only:
            for i in range(count):
                if beats(candidates + i, best, True):
                    best = candidates + i
            candidates, count = best, 1
        self.hit[row] = self.take(row, candidates, count, ~<uint64_t>0, False)
        self.absorbed[row] = self.take(row, candidates, count, ~self.hit[row], True)

    cdef uint64_t take(self, Py_ssize_t row, Candidate* candidates, Py_ssize_t count, uint64_t open, bint ignored) noexcept nogil:
        """Fill the open lanes from the regular or the ignored truths, best first. Returns the lanes filled."""
        cdef Py_ssize_t i
        cdef uint64_t lanes, won = 0, filled = 0
        cdef Candidate* best
        cdef Truth* truth
        while True:
            best = NULL
            for i in range(count):
                truth = candidates[i].truth
                lanes = candidates[i].lanes & open & ~truth.taken & (truth.ignored if ignored else ~truth.ignored)
                if lanes and beats(candidates + i, best, False):
                    best, won = candidates + i, lanes
            if best == NULL:
                return filled
            if not best.truth.kind & REUSABLE:
                best.truth.taken |= won
            if won & 1:
                self.partner[row] = best.truth.row
            if self.recording:
                for i in range(self.every_partner.shape[1]):
                    if (won >> i) & 1:
                        self.every_partner[row, i] = best.truth.row
            open &= ~won
            filled |= won
