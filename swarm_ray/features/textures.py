"""Pictures as histograms of local binary patterns (LBP), one for each region of a grid."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from swarm_ray.config.data import ImageOptions
from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.data import Dataset
from swarm_ray.data.cells import Cells
from swarm_ray.errors import InputError
from swarm_ray.features.columns import Transformer, pick

MapTasks = Callable[[Callable[[Any], Any], list], list]

PATTERNS = 59  # the uniform patterns of 8 neighbours, and one bin for all others
_PICTURES_A_TASK = 25
_BYTES_IN_FLIGHT = 2**28


@dataclass(frozen=True, eq=False)
class Histograms:
    options: ImageOptions
    values: np.ndarray

    def take(self, rows: np.ndarray) -> "Histograms":
        return Histograms(self.options, self.values[rows])


def describe_pictures(
    paths: Cells, options: ImageOptions, map_tasks: MapTasks | None = None
) -> Histograms:
    """Tasks carry the files' bytes, because a worker may be on another machine."""
    paths = paths.compact()
    describe = partial(_describe_all, options)
    described: list[np.ndarray] = []
    pictures, size = [], 0
    for number, path in enumerate(paths.values, 1):
        try:
            pictures.append((path, Path(path).read_bytes()))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        size += len(pictures[-1][1])
        if size > _BYTES_IN_FLIGHT or number == len(paths.values):
            starts = range(0, len(pictures), _PICTURES_A_TASK)
            tasks = [pictures[start : start + _PICTURES_A_TASK] for start in starts]
            for result in map_tasks(describe, tasks) if map_tasks else map(describe, tasks):
                if isinstance(result, str):
                    raise InputError(result)
                described.append(result)
            pictures, size = [], 0
    return Histograms(options, np.concatenate(described)[paths.codes])


def _describe_all(options: ImageOptions, pictures: list[tuple[str, bytes]]) -> np.ndarray | str:
    """The histograms, or what is wrong: bad input must not look like a failed task."""
    try:
        from PIL import Image
        from skimage.feature import local_binary_pattern
    except ImportError:
        return "pictures need scikit-image: pip install 'swarm-ray[images]'"

    band = np.arange(options.size) * options.grid // options.size
    first_bin = (band[:, None] * options.grid + band) * PATTERNS
    histograms = np.empty((len(pictures), options.grid**2, PATTERNS))
    for histogram, (path, content) in zip(histograms, pictures, strict=True):
        try:
            grey = _grey_square(content, options.size + 2)
        except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
            known = not isinstance(error, Image.UnidentifiedImageError)
            return f"{path} is not a readable picture{f' ({error})' * known}; remove or replace it"
        # The outermost pixels have no neighbours on one side.
        patterns = local_binary_pattern(grey, 8, 1, "nri_uniform")[1:-1, 1:-1].astype(np.intp)
        counts = np.bincount((first_bin + patterns).ravel(), minlength=histogram.size)
        histogram[:] = counts.reshape(histogram.shape)
    return (histograms / histograms.sum(axis=2, keepdims=True)).reshape(len(pictures), -1)


def _grey_square(content: bytes, size: int) -> np.ndarray:
    """Upright, with anything transparent on white."""
    from PIL import Image, ImageOps

    formats = ["JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]
    with ignoring_warnings():
        picture: Any = Image.open(io.BytesIO(content), formats=formats)
        picture.draft(None, (4 * size, 4 * size))  # a large JPEG is decoded at a smaller scale
        picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):  # more than 8 bits, which `convert` would clip
        levels = np.nan_to_num(np.asarray(picture, dtype=np.float32))
        levels -= levels.min()
        picture = Image.fromarray(np.rint(levels * (255 / (levels.max() or 1))).astype(np.uint8))
    elif picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return np.asarray(picture.convert("L").resize((size, size), Image.Resampling.BILINEAR))


class Textures(Transformer):
    kind: Literal["textures"] = "textures"
    column: str
    options: ImageOptions
    bins: list[int]

    @classmethod
    def fit(cls, histograms: Histograms, column: str) -> tuple["Textures", Any]:
        bins = list(range(histograms.values.shape[1]))
        transformer = cls.model_construct(column=column, options=histograms.options, bins=bins)
        return transformer, histograms.values

    @property
    def names(self) -> list[str]:
        """`lbp_r1c2_17` is pattern 17 in the grid's first row and second column."""
        places = np.unravel_index(self.bins, (self.options.grid, self.options.grid, PATTERNS))
        return [f"lbp_r{r + 1}c{c + 1}_{pattern}" for r, c, pattern in zip(*places, strict=True)]

    @property
    def source_columns(self) -> list[str]:
        return [self.column]

    def transform(self, dataset: Dataset) -> np.ndarray:
        histograms = dataset.extracted.get(self.column)
        if histograms is None or histograms.options != self.options:
            histograms = describe_pictures(dataset.cells[self.column], self.options)
        return histograms.values.take(self.bins, axis=1)

    def select(self, kept: np.ndarray) -> "Textures":
        return self.model_copy(update={"bins": pick(self.bins, kept)})
