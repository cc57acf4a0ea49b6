"""Writes the lists of `samples.boxes` in each box format. The pictures are wider than high, so that axes matter."""

import json
from pathlib import Path

from PIL import Image

WIDTH, HEIGHT = 512, 256  # powers of two, so that fractions are exact
NAMES = ["ball", "traffic light", "cat", "dog", "émeu"]


def rows(entry):
    """The class number from 0, the corners, and a list that holds the score if there is one."""
    for row, box in enumerate(entry["boxes"].tolist()):
        yield int(entry["labels"][row]) - 1, box, [float(entry["scores"][row])] if "scores" in entry else []


def stem(entry):
    return f"{entry['image_id']:06}"


def records(entries, first_class=1):
    return [
        {"image_id": entry["image_id"], "category_id": label + first_class, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        | ({"score": score[0]} if score else {})
        for entry in entries
        for label, (x1, y1, x2, y2), score in rows(entry)
    ]


def file(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return Path(path)


def folder(path, entries, suffix, text_of):
    for entry in entries:
        file(path / f"{stem(entry)}{suffix}", text_of(entry))
    return path


def lines(path, entries, cells):
    return folder(path, entries, ".txt", lambda x: "".join(" ".join(map(str, cells(*row))) + "\n" for row in rows(x)))


def coco(path, entries):
    images = [{"id": x["image_id"], "file_name": f"{stem(x)}.png", "width": WIDTH, "height": HEIGHT} for x in entries]
    categories = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
    dataset = {"images": images, "categories": categories, "annotations": records(entries)}
    return file(path.with_suffix(".json"), json.dumps(dataset))


def results(path, entries):
    return file(path.with_suffix(".json"), json.dumps(records(entries, first_class=0)))


def yolo(path, entries):
    def cells(label, box, score):
        x1, y1, x2, y2 = box
        return label, (x1 + x2) / 2 / WIDTH, (y1 + y2) / 2 / HEIGHT, (x2 - x1) / WIDTH, (y2 - y1) / HEIGHT, *score

    return lines(path, entries, cells)


def polygons(path, entries):
    def cells(label, box, score):
        x1, y1, x2, y2 = box[0] / WIDTH, box[1] / HEIGHT, box[2] / WIDTH, box[3] / HEIGHT
        return label, x1, y1, x2, y1, x1, y2, *score

    return lines(path, entries, cells)


def text(path, entries):
    return lines(path, entries, lambda label, box, score: (NAMES[label], *score, *box))


def voc(path, entries):
    def thing(label, box, score):
        sides = "".join(f"<{tag}>{x}</{tag}>" for tag, x in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
        scored = "".join(f"<score>{x}</score>" for x in score)
        return f"<object><name>{NAMES[label]}</name>{scored}<bndbox>{sides}</bndbox></object>\n"

    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return folder(
        path, entries, ".xml", lambda x: f"<annotation>{size}{''.join(thing(*r) for r in rows(x))}</annotation>"
    )


def csv(path, entries):
    table = ["image,label,x1,y1,x2,y2" + ",score" * ("scores" in entries[0])]
    for entry in entries:
        cells = [[NAMES[label], *box, *score] for label, box, score in rows(entry)] or [[]]
        table += [",".join(map(str, [f"{stem(entry)}.png", *row])) for row in cells]
    return file(path.with_suffix(".csv"), "\n".join(table) + "\n")


def pictures(path, entries):
    path.mkdir()
    for entry in entries:
        Image.new("1", (WIDTH, HEIGHT)).save(path / f"{stem(entry)}.png")
    return path


def in_memory(entries):
    return [entry | {"labels": [NAMES[label - 1] for label in entry["labels"]]} for entry in entries]


TRUTH_WRITERS = (coco, yolo, polygons, voc, text, csv)
PRED_WRITERS = (*TRUTH_WRITERS, results)
