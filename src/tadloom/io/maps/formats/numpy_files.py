"""NumPy's files. An .npy holds a square matrix or triplets; an .npz holds one, one per chromosome, or a sparse matrix.

Nothing is unpickled, and an array's size is checked before it is unpacked.
"""

import math
import re
import tokenize
import zipfile
import zlib
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.limits import MAX_BAND_CELLS
from tadloom.io.maps.agreement import genome_of
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.formats.objects import read_array, read_sparse
from tadloom.io.maps.formats.triplets import HIC_PRO, TRIPLETS
from tadloom.io.maps.given import NPY_SIGNATURE, ZIP_SIGNATURE, MapFormat, MapInput
from tadloom.io.maps.options import ReadOptions
from tadloom.io.text import corrupt_on, listing

_CHROMOSOME = r"(?i)chr\w+|\d+[a-z]?|[xyzw]|mt|[ivx]+"


def _checked(given: MapInput) -> AbstractContextManager[None]:
    of_header = ValueError, KeyError, SyntaxError, TypeError, tokenize.TokenError
    return corrupt_on(given.file, *of_header, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error)


def _check_header(file: IO[bytes], given: MapInput, most_bytes: float) -> None:
    layout = np.lib.format
    read = layout.read_array_header_1_0 if layout.read_magic(file) == (1, 0) else layout.read_array_header_2_0
    shape, _, dtype = read(file)
    if dtype.hasobject:
        raise InputError(
            f"{given} holds pickled Python objects, which could run code and are never loaded; "
            "save the matrix itself with numpy.save or scipy.sparse.save_npz."
        )
    if math.prod(shape) * dtype.itemsize > most_bytes:
        raise InputError(f"{given} holds an array of the shape {shape}, beyond the limit of 4 GiB; save it as .npy.")


def _read_matrix(array: np.ndarray, given: MapInput) -> ContactMap:
    if array.ndim != 2 or array.shape[1] != 3 or len(array) <= 3:
        return read_array(array, given)
    try:
        triplets = TRIPLETS if given.options.get("bins") is None else HIC_PRO
        return triplets.read(replace(given, data=pd.DataFrame(array)))
    except InputError as error:
        raise InputError(str(error).replace("the table", str(given), 1)) from None


def _read_npy(given: MapInput) -> ContactMap:
    with _checked(given), given.file.open("rb") as file:
        _check_header(file, given, math.inf)
        array = np.load(given.file, mmap_mode="r", allow_pickle=False)
    return _read_matrix(array, given)


def _arrays_in(given: MapInput) -> list[str]:
    if not given.signature.startswith(ZIP_SIGNATURE):
        return []
    with _checked(given), zipfile.ZipFile(given.file) as archive:
        names = archive.namelist()
    return [name.removesuffix(".npy") for name in names] if all(name.endswith(".npy") for name in names) else []


def _read_npz(given: MapInput) -> ContactMap:
    names = _arrays_in(given)
    if given.inside and given.inside not in names:
        raise InputError(f"{given.file} has no {given.inside}. It has {listing(names)}.")
    names = [given.inside] if given.inside else names
    with _checked(given), zipfile.ZipFile(given.file) as archive:
        for name in names:
            with archive.open(f"{name}.npy") as file:
                _check_header(file, given, 4 * MAX_BAND_CELLS)
    if {"format", "shape", "data"} <= set(names):
        import scipy.sparse

        with _checked(given), given.file.open("rb") as file:
            matrix = scipy.sparse.load_npz(file)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
        return read_sparse(matrix, given)

    def read(name: str, options: ReadOptions) -> ContactMap:
        with _checked(given), np.load(given.file, allow_pickle=False) as arrays:
            array = arrays[name]
        return _read_matrix(array, replace(given, inside=name if len(names) > 1 else given.inside, options=options))

    if len(names) == 1 and (given.locus or not re.fullmatch(_CHROMOSOME, names[0])):
        return read(names[0], given.options)
    if not all(re.fullmatch(_CHROMOSOME, name) for name in names):
        raise InputError(f"{given} holds the arrays {listing(names)}; choose one, as in {given}::{names[0]}.")
    return genome_of([read(name, given.options | ReadOptions(chrom=name)) for name in names])


def _is_npy(given: MapInput) -> bool:
    return given.signature.startswith(NPY_SIGNATURE)


NPY = MapFormat("npy", _is_npy, _read_npy, could_be=_is_npy)
NPZ = MapFormat("npz", _arrays_in, _read_npz, has_parts=True, could_be=_arrays_in)
