"""The VOC protocols, against the rules of the development kit written out as plain loops."""

import numpy as np
import pytest

import hitmiss
from inputs.writers import file
from samples import boxes


def overlap(a, b):
    def area(x1, y1, x2, y2):
        return max(x2 - x1 + 1, 0) * max(y2 - y1 + 1, 0)

    shared = area(*np.maximum(a[:2], b[:2]), *np.minimum(a[2:], b[2:]))
    return shared / (area(*a) + area(*b) - shared)


def hits_by_falling_score(truth, pred, label, iou):
    found = [
        (score, image, box)
        for image, entry in enumerate(pred)
        for box, score, own in zip(entry["boxes"], entry["scores"], entry["labels"], strict=True)
        if own == label
    ]
    taken, hits = set(), []
    for _, image, box in sorted(found, key=lambda each: -each[0]):
        entry = truth[image]
        overlaps = {row: overlap(box, entry["boxes"][row]) for row in np.flatnonzero(entry["labels"] == label)}
        best = max(overlaps, key=overlaps.get, default=None)
        if best is None or overlaps[best] < iou:
            hits.append(False)
        elif not entry["difficult"][best]:
            hits.append((image, best) not in taken)
            taken.add((image, best))
    return np.array(hits, bool)


def average_precision(hits, objects, protocol):
    recall, precision = hits.cumsum() / objects, hits.cumsum() / np.arange(1, len(hits) + 1)
    if protocol == "voc2007":
        return np.mean([precision[recall >= step].max(initial=0) for step in np.arange(0, 1.1, 0.1)])
    return sum(precision[place:].max() for place in np.flatnonzero(hits)) / objects


@pytest.mark.parametrize("protocol", ["voc2007", "voc2010"])
@pytest.mark.parametrize(("seed", "iou"), [(0, 0.5), (1, 0.5), (2, 0.5), (3, 0.3), (4, 0.75), (5, 0.9)])
def test_ap_and_counts_are_those_of_the_reference(protocol, seed, iou):
    truth, pred = boxes(seed, images=20)
    for entry in truth:
        entry["difficult"] = entry.pop("iscrowd")
    found = hitmiss.detect(truth, pred, protocol=protocol, iou=iou, threshold=0).to_dict()
    aps = []
    for label in (1, 2, 3, 4):
        hits = hits_by_falling_score(truth, pred, label, iou)
        objects = sum(((entry["labels"] == label) & ~entry["difficult"]).sum() for entry in truth)
        aps.append(average_precision(hits, objects, protocol))
        want = [aps[-1], hits.sum(), (~hits).sum(), objects - hits.sum()]
        assert [found["classes"][str(label)][key] for key in ("ap", "tp", "fp", "fn")] == pytest.approx(want)
    assert found["summary"]["map"] == pytest.approx(np.mean(aps))


@pytest.mark.parametrize(("protocol", "missed"), [("coco", 1), ("voc2010", 0)])
def test_difficult_follows_the_protocol_and_not_the_format(protocol, missed, tmp_path):
    box = "<bndbox><xmin>50</xmin><ymin>50</ymin><xmax>90</xmax><ymax>90</ymax></bndbox>"
    thing = f"<object><name>cat</name><difficult>1</difficult>{box}<part><name>paw</name>{box}</part></object>"
    pred = file(tmp_path / "pred/a.txt", "cat 0.9 0 0 9 9").parent
    for name, text in (("voc/a.xml", f"<annotation>{thing}</annotation>"), ("text/a.txt", "cat 50 50 90 90 difficult")):
        assert hitmiss.detect(file(tmp_path / name, text).parent, pred, protocol=protocol).summary["fn"] == missed
