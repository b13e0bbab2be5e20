"""Real text and photographs that ship with Python and its packages, in sets that share nothing."""

import re
from importlib.util import find_spec
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

from webnn_graph.ir.types import Array

PHOTOS = {
    "calibration": ["astronaut.png", "rocket.jpg", "brick.png", "china.jpg", "ihc.png"],
    "evaluation": ["chelsea.png", "coffee.png", "motorcycle_left.png", "camera.png", "flower.jpg"],
}
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def texts(purpose: str, count: int) -> list[str]:
    """Calibration gets Python's reference manual, and evaluation the descriptions of data sets."""
    if purpose == "calibration":
        documents = [topics[name] for name in sorted(topics)]
    else:
        pages = sorted((_package("sklearn") / "datasets/descr").glob("*.rst"))
        documents = [x.read_text("utf-8") for x in pages]
    paragraphs = (" ".join(x.split()) for text in documents for x in text.split("\n\n"))
    prose = [x for x in dict.fromkeys(paragraphs) if len(x) > 250 and _is_prose(x)]
    return prose[:: max(len(prose) // count, 1)][:count]


def _is_prose(paragraph: str) -> bool:
    return len(re.findall("[a-z ]", paragraph)) > 0.88 * len(paragraph)


def images(purpose: str, count: int) -> list[Array]:
    """Square crops of 60% to 100% of a photograph's shorter side, as ImageNet models take them."""
    from PIL import Image

    folders = _package("skimage") / "data", _package("sklearn") / "datasets/images"
    files = {path.name: path for folder in folders for path in folder.iterdir()}
    photos = [Image.open(files[name]).convert("RGB") for name in PHOTOS[purpose]]
    random = np.random.default_rng(0)
    crops = []
    for index in range(count):
        photo = photos[index % len(photos)]
        side = min(photo.size) * random.uniform(0.6, 1)
        left, top = (random.uniform(0, extent - side) for extent in photo.size)
        crop = photo.resize((224, 224), box=(left, top, left + side, top + side))
        pixels = (np.asarray(crop) / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
        crops.append(pixels.transpose(2, 0, 1)[None].astype(np.float32, order="C"))
    return crops


def _package(name: str) -> Path:
    found = find_spec(name)
    if not found or not found.origin:
        raise SystemExit(f"{name} is missing: install webnn-graph[bench].")
    return Path(found.origin).parent
