"""The stream in which tensors go to and from workers; worker.h has the same header."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_RANK = 8
HEADER = struct.Struct(f"8s2q{MAX_RANK}q")
TYPES = {"f32": "float32", "i64": "int64", "i32": "int32", "u8": "uint8", "f16": "float16", "boolean": "bool"}


def type_name(array: Array) -> str:
    return next(name for name, dtype in TYPES.items() if array.dtype == dtype)


def write(stream: IO[bytes], arrays: Iterable[Array]) -> None:
    for array in arrays:
        dims = array.shape + (0,) * (MAX_RANK - array.ndim)
        stream.write(HEADER.pack(type_name(array).encode(), array.nbytes, array.ndim, *dims))
        stream.write(array.tobytes())
    stream.write(bytes(HEADER.size))
    stream.flush()


def read(stream: IO[bytes]) -> list[Array]:
    arrays: list[Array] = []
    while len(header := stream.read(HEADER.size)) == HEADER.size:
        name, size, rank, *dims = HEADER.unpack(header)
        if not name[0]:
            return arrays
        arrays.append(
            np.frombuffer(stream.read(size), TYPES[name.rstrip(b"\0").decode()]).reshape(dims[:rank])
        )
    raise EOFError
