"""A folder with a sub-folder for each class, holding documents or pictures."""

import os
import re
from pathlib import Path

from swarm_ray.data.cells import Cells
from swarm_ray.data.formats.batches import Batches
from swarm_ray.data.formats.content import decode, read_bytes
from swarm_ray.data.formats.parquet import parquet_parts, read_parquet_parts
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError, counted, listed

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
)
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "__pycache__"})
_SPLIT = re.compile(r"(.*[-_ ])?(train|test|val|valid|validation|dev)(ing)?([-_ ]?(set|data))?")


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def read_folder(root: Path, request: ReadRequest) -> RawTable | Batches:
    """Files at the top have no label: they are rows to predict, or notes about the data."""
    files = _list_files(root)
    if parts := parquet_parts(root, files):
        return read_parquet_parts(root, parts)
    if request.schema:
        pictures = request.schema.kind == "images"
    else:
        pictures = 2 * sum(map(is_picture, files)) >= len(files)
    kept = [file for file in files if is_picture(file) == pictures]
    if not kept:
        raise InputError(f"{root} holds no {'pictures' if pictures and files else 'documents'}")
    in_classes = [file for file in kept if file.parent != root]
    if request.labelled and not request.options.labels:
        if not in_classes:
            raise InputError(
                f"{root} has no sub-folders; name a file, or a folder with a sub-folder per class"
            )
        kept = in_classes
        _refuse_splits(root, kept)
    table = read_files(root, kept, pictures, request)
    if others := sorted(set(files) - set(kept)):
        names = [file.relative_to(root).as_posix() for file in others]
        table.notes.append(f"Passed over {counted(len(names), 'file')} in {root}: {listed(names)}.")
    return table


def _refuse_splits(root: Path, files: list[Path]) -> None:
    """`train/cat` and `test/cat` would make `train` and `test` the classes."""
    nested = {file.relative_to(root).parts[0] for file in files if file.parent.parent != root}
    splits = sorted(name for name in nested if _SPLIT.fullmatch(name.lower()))
    if len(splits) > 1:
        raise InputError(
            f"{root} holds {listed(splits)}, which are splits and not classes; "
            "name the training folder, and give the other to --test"
        )


def read_files(root: Path, files: list[Path], pictures: bool, request: ReadRequest) -> RawTable:
    places = [file.relative_to(root).parts for file in files]
    if pictures:
        contents = (str(file.absolute()) for file in files)
    else:
        contents = (decode(read_bytes(file), str(file), request.options) for file in files)
    columns = {
        "file": Cells.of(_printable("/".join(parts)) for parts in places),
        "picture" if pictures else "text": Cells.of(contents),
        "folder": Cells.of(_printable(parts[0]) if len(parts) > 1 else "" for parts in places),
    }
    table = RawTable.of_cells(str(root), columns, place=lambda row: "/".join(places[row]))
    table.declared = {0: "id", 1: "image" if pictures else "text", 2: "target"}
    table.match_by_role = True
    return table


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


def _list_files(root: Path) -> list[Path]:
    """In one order on every system, without what systems and editors leave behind."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    def shown(names: list[str]) -> list[str]:
        return sorted(name for name in names if name[0] != "." and name.lower() not in _LITTER)

    files, seen = [], set()
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(folder)
        if here.resolve() in seen:  # a link back up
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = shown(folders)
        files += [here / name for name in shown(names) if (here / name).is_file()]
    return files
