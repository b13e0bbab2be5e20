"""Named arrays in .npz files."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from webnn_graph.ir.errors import Error
from webnn_graph.ir.types import Array, is_float


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of an .npz file, by name."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return {name: np.asarray(archive[name]) for name in archive}
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        raise Error(
            f"{path} is not an .npz file of numeric arrays ({error}). Write it with numpy.savez."
        ) from None


def write_arrays(file: BinaryIO, arrays: Mapping[str, Array]) -> None:
    """Unlike `numpy.savez`, this takes any name, `file` too."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array.astype(native_type(array.dtype.name)))


def native_type(dtype: str) -> str:
    """The type itself, or a wider one if numpy and its files lack it, as they do int4."""
    return dtype if hasattr(np, dtype) else "float32" if is_float(dtype) else "int8"
