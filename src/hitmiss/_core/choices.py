"""The values that some options take, apart from the code that acts on them, so that --help starts quickly."""

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
PROTOCOLS = ("coco", "voc2007", "voc2010", "lvis", "openimages")
SHAPES = ("box", "mask", "keypoints", "rotated")
