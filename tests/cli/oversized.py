"""Writes input files that are small on disk and ask for much, for tests and benchmarks."""

import io
import os
import struct
import zlib

import numpy as np
from PIL import Image


def sparse(path, size, start=b""):
    path.write_bytes(start)
    os.truncate(path, size)
    return path


def npy(path, shape, whole):
    """Of bytes. It has zeros for its data if `whole`, and else none."""
    with open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
        file.truncate(file.tell() + (int(np.prod(shape)) if whole else 0))
    return path


def encoded(side, kind, **options):
    file = io.BytesIO()
    Image.new("L", (side, side), 77).save(file, kind, **options)
    return file.getvalue()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(path, width, height, texts=0):
    """8x8 pixels of 77 under a header with this size, and text chunks that inflate to 7 MB each."""
    file = encoded(8, "PNG")
    header = chunk(b"IHDR", struct.pack(">II", width, height) + file[24:29])
    text = chunk(b"zTXt", b"Comment\0\0" + zlib.compress(b"a" * 7_000_000)) if texts else b""
    path.write_bytes(file[:8] + header + text * texts + file[33:])
    return path


def jpeg(path, width, height):
    """8x8 pixels under a header with this size."""
    file = encoded(8, "JPEG")
    size_at = file.index(b"\xff\xc0") + 5
    path.write_bytes(file[:size_at] + struct.pack(">HH", height, width) + file[size_at + 4 :])
    return path


def progressive_jpeg(path, side, scans):
    """Pixels of 77, with the last scan repeated to make up the number."""
    file = encoded(side, "JPEG", progressive=True)
    last_scan = file[file.rindex(b"\xff\xda") : -2]
    path.write_bytes(file[:-2] + last_scan * (scans - file.count(b"\xff\xda")) + file[-2:])
    return path
