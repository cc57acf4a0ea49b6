"""Writes the lists of `samples.boxes` in each box format. The images are wider than high, so that axes matter."""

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


def codes(evaluation):
    return {note["code"] for note in evaluation.to_dict()["notes"]}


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


def fractions(box):
    x1, y1, x2, y2 = box
    return (x1 + x2) / 2 / WIDTH, (y1 + y2) / 2 / HEIGHT, (x2 - x1) / WIDTH, (y2 - y1) / HEIGHT


def yolo(path, entries):
    return lines(path, entries, lambda label, box, score: (label, *fractions(box), *score))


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


def kitti(path, entries):
    return lines(path, entries, lambda label, box, score: (NAMES[label], 0, 0, -1.5, *box, *[-1] * 7, *score))


def cvat(path, entries):
    def shape(label, box, score):
        corners = " ".join(f'{key}="{x}"' for key, x in zip(("xtl", "ytl", "xbr", "ybr"), box, strict=True))
        scored = "".join(f'<attribute name="score">{x}</attribute>' for x in score)
        return f'<box label="{NAMES[label]}" {corners}>{scored}</box>\n'

    images = (
        f'<image id="{frame}" name="{stem(x)}.png" width="{WIDTH}" height="{HEIGHT}">'
        f"{''.join(shape(*row) for row in rows(x))}</image>"
        for frame, x in enumerate(entries)
    )
    return file(path.with_suffix(".xml"), f"<annotations><version>1.1</version>{''.join(images)}</annotations>")


def labelme(path, entries):
    def document(entry):
        shapes = [  # drawn from the top right
            {"label": NAMES[label], "points": [[x2, y1], [x1, y2]], "shape_type": "rectangle"}
            | ({"score": score[0]} if score else {})
            for label, (x1, y1, x2, y2), score in rows(entry)
        ]
        return json.dumps({"shapes": shapes, "imageData": None, "imageHeight": HEIGHT, "imageWidth": WIDTH})

    return folder(path, entries, ".json", document)


def label_studio(path, entries):
    def result(label, box, score):
        x1, y1, x2, y2 = (100 * x / side for x, side in zip(box, (WIDTH, HEIGHT) * 2, strict=True))
        value = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1, "rectanglelabels": [NAMES[label]]}
        region = {"type": "rectanglelabels", "original_width": WIDTH, "original_height": HEIGHT, "value": value}
        return region | ({"score": score[0]} if score else {})

    key = "predictions" if "scores" in entries[0] else "annotations"
    tasks = [
        {"data": {"image": f"/data/upload/3/0a1b2c3d-{stem(x)}.png"}, key: [{"result": [result(*r) for r in rows(x)]}]}
        for x in entries
    ]
    return file(path.with_suffix(".json"), json.dumps(tasks))


def ndjson(path, entries):
    lines = [{"type": "dataset", "task": "detect", "class_names": dict(enumerate(NAMES))}]
    for entry in entries:
        boxes = [[label, *fractions(box)] for label, box, _ in rows(entry)]
        image = {"type": "image", "file": f"{stem(entry)}.png", "width": WIDTH, "height": HEIGHT, "split": "val"}
        lines.append(image | {"annotations": {"boxes": boxes}})
    return file(path.with_suffix(".ndjson"), "\n".join(map(json.dumps, lines)))


def data_yaml(path, entries):
    yolo(path / "labels/val", entries), pictures(path / "images/val", entries)
    return file(path / "data.yaml", f"train: images/train\nval: images/val\nnames: [{', '.join(NAMES)}]\n")


def darknet(path, entries):
    def detection(label, box, score):
        place = dict(zip(("center_x", "center_y", "width", "height"), fractions(box), strict=True))
        return {"class_id": label, "name": NAMES[label], "relative_coordinates": place, "confidence": score[0]}

    frames = [
        {"frame_id": frame, "filename": f"data/obj/{stem(x)}.png", "objects": [detection(*row) for row in rows(x)]}
        for frame, x in enumerate(entries, 1)
    ]
    return file(path.with_suffix(".json"), json.dumps(frames))


def voc_results(path, entries):
    for number, name in enumerate(NAMES):
        found = [[stem(x), *score, *box] for x in entries for label, box, score in rows(x) if label == number]
        file(path / f"comp4_det_test_{name}.txt", "".join(" ".join(map(str, row)) + "\n" for row in found))
    return path


def pictures(path, entries):
    path.mkdir(parents=True)
    for entry in entries:
        Image.new("1", (WIDTH, HEIGHT)).save(path / f"{stem(entry)}.png")
    return path


def in_memory(entries):
    return [entry | {"labels": [NAMES[label - 1] for label in entry["labels"]]} for entry in entries]


TRUTH_WRITERS = (coco, yolo, polygons, voc, text, csv)
PRED_WRITERS = (*TRUTH_WRITERS, results)
# Too many to try in every pair.
MORE_TRUTH_WRITERS = (kitti, cvat, labelme, label_studio, ndjson, data_yaml)
MORE_PRED_WRITERS = (kitti, cvat, labelme, label_studio, darknet, voc_results)
