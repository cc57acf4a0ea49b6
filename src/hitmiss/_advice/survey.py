"""One pass over the pictures, for both their lighting and the appearance of the errors."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._advice.album import Album, Picture
from hitmiss._advice.conditions import lighting_columns, lighting_of
from hitmiss._advice.embedding import SIDE, vectors_of
from hitmiss._advice.lookalikes import groups_of
from hitmiss._advice.mistakes import Mistakes
from hitmiss._advice.records import Group
from hitmiss._advice.specimens import MOST_ALARMS, specimens_of, unexplained
from hitmiss._core.arrays import Array, rows_by_key, spread
from hitmiss._core.problems import Note, counted, some

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PICTURES = 20_000
MARGIN = 0.15  # around a box, so that the object's outline is in the crop


@dataclass(frozen=True)
class Survey:
    lighting: dict[str, Array] = field(default_factory=dict)  # by item; NaN where it was not measured
    groups: list[Group] = field(default_factory=list)
    compared: bool = False  # whether the errors' appearance was looked at
    notes: list[Note] = field(default_factory=list)


def specimen(picture: Picture, corners: Array) -> "Image":
    box = picture.in_pixels(corners)
    sides = box[2:] - box[:2]
    window = np.clip(box + MARGIN * np.r_[-sides, sides], 0, np.tile(picture.pixels.size, 2))
    return picture.cut(window, SIDE)


def unseen(album: Album, tried: list[int], seen: Any) -> list[Note]:
    lacking = [album.names[item] or str(item) for item in np.flatnonzero(album.places < 0)]
    broken = [album.files[album.places[item]] for item in tried if item not in seen]
    notes = []
    if lacking:
        message = f"{album.folder} has no picture for {counted(len(lacking), 'image')} ({some(lacking)})."
        remedy = "" if any(album.names) else " Pictures are found by the items' ids: give those."
        notes.append(Note("missing_pictures", message + remedy))
    if broken:
        message = f"{counted(len(broken), 'picture')} in {album.folder} could not be read ({some(broken)})"
        notes.append(Note("unreadable_pictures", f"{message}. They count in every figure but lighting and looks."))
    return notes


def lighting_in(album: Album, most: int) -> Survey:
    present = np.flatnonzero(album.places >= 0)
    items = present[spread(len(present), most)].tolist()
    seen = album.look(items, lambda _, picture: lighting_of(picture.pixels))
    notes = unseen(album, items, seen) + sampled("Lighting was measured", most, len(present), "training pictures")
    return Survey(lighting_columns(seen, len(album.places)), notes=notes)


def sampled(doing: str, most: int, count: int, things: str) -> list[Note]:
    return [Note("sampled", f"{doing} on a sample: {most:,} of the {count:,} {things}.")] if count > most else []


def survey(album: Album, mistakes: Mistakes, confident: Array, embed: Any, seed: int) -> Survey:
    has_picture, count = album.places >= 0, len(album.places)
    present, alarms = np.flatnonzero(has_picture), unexplained(mistakes)
    alarms = alarms[has_picture[mistakes.item[alarms]]]
    # Which pictures are measured must not depend on their errors, or the slices would be biased.
    measured = set(present[spread(len(present), MOST_PICTURES)].tolist())
    specimens = specimens_of(mistakes, alarms, has_picture, seed) if len(alarms) else None
    owners = np.empty(0, int) if specimens is None else specimens.item
    hosts, host_of = np.unique(owners, return_inverse=True)
    places = dict(zip(hosts.tolist(), rows_by_key(host_of, len(hosts)), strict=True))

    def see(item: int, picture: Picture) -> tuple[Any, dict[int, "Image"]]:
        crops = {place: specimen(picture, specimens.corners[place]) for place in places.get(item, ()) if specimens}
        return lighting_of(picture.pixels), crops

    items = sorted(measured.union(places))
    seen = album.look(items, see)
    lighting = lighting_columns({item: light for item, (light, _) in seen.items() if item in measured}, count)
    notes = unseen(album, items, seen) + sampled("Lighting was measured", MOST_PICTURES, len(present), "pictures")
    crops = {place: crop for _, cut in seen.values() for place, crop in cut.items()}
    if specimens is None or not crops:
        return Survey(lighting, notes=notes)
    vectors, caveats = vectors_of(list(crops.values()), embed)
    groups = groups_of(mistakes, specimens[np.array(list(crops))], vectors, confident)
    notes += caveats + sampled("Look-alikes were counted", MOST_ALARMS, len(alarms), "false alarms")
    return Survey(lighting, sorted(groups, key=lambda group: -len(group.rows)), True, notes)
