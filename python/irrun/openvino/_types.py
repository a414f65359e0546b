"""Element types."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from .._errors import ArgumentError
from ._subset import Subset, left_out


class Type(Subset):
    """There is one object for each type. Type(dtype) finds it."""

    __slots__ = ("_bits", "_dtype", "_name")
    _name: str
    _bits: int
    _dtype: np.dtype[Any] | None

    boolean: ClassVar[Type]
    bf16: ClassVar[Type]
    f16: ClassVar[Type]
    f32: ClassVar[Type]
    f64: ClassVar[Type]
    i4: ClassVar[Type]
    i8: ClassVar[Type]
    i16: ClassVar[Type]
    i32: ClassVar[Type]
    i64: ClassVar[Type]
    u1: ClassVar[Type]
    u4: ClassVar[Type]
    u8: ClassVar[Type]
    u16: ClassVar[Type]
    u32: ClassVar[Type]
    u64: ClassVar[Type]
    string: ClassVar[Type]
    dynamic: ClassVar[Type]
    undefined: ClassVar[Type]

    def __new__(cls, dtype: DTypeLike | Type) -> Type:
        if isinstance(dtype, Type):
            return dtype
        found = _BY_DTYPE.get(np.dtype(dtype).newbyteorder("="))
        if found is None:
            raise ArgumentError(f"a tensor must hold real numbers or booleans, not {np.dtype(dtype)}")
        return found

    def __reduce__(self) -> tuple[Any, tuple[str]]:
        return type_named, (self._name,)

    def get_type_name(self) -> str:
        return self._name

    def to_dtype(self) -> np.dtype[Any]:
        if self._dtype is None:
            raise left_out(f"A tensor of Type.{self._name}")
        return self._dtype

    def get_bitwidth(self) -> int:
        return self._bits

    def get_size(self) -> int:
        return -(-self._bits // 8)

    def is_real(self) -> bool:
        return self._name.startswith(("f", "bf", "nf"))

    def is_integral(self) -> bool:
        return not self.is_real()

    def is_signed(self) -> bool:
        return not self._name.startswith("u")

    def is_dynamic(self) -> bool:
        return self is Type.dynamic

    def is_static(self) -> bool:
        return not self.is_dynamic()

    to_string = get_type_name
    type_name = property(get_type_name)
    bitwidth = property(get_bitwidth)
    size = property(get_size)
    real = property(is_real)
    integral = property(is_integral)
    signed = property(is_signed)

    def __repr__(self) -> str:
        dtype = self._dtype
        name = self._name if dtype is None else {"b": "char", "f": dtype.name}.get(dtype.kind, f"{dtype}_t")
        return f"<Type: '{name.replace('bf16', 'bfloat16')}'>"


def _define(name: str, bits: int, dtype: np.dtype[Any] | None = None) -> Type:
    defined = object.__new__(Type)
    defined._name, defined._bits, defined._dtype = name, bits, dtype
    setattr(Type, name, defined)
    return defined


def type_named(name: str) -> Type:
    """By its name in IR."""
    found = vars(Type).get(name)
    if not isinstance(found, Type):
        raise ArgumentError(f"no element type is named {name!r}")
    return found


_BY_DTYPE = {
    dtype: _define(
        "boolean" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}", 8 * dtype.itemsize, dtype
    )
    for dtype in map(np.dtype, "? f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8".split())
}
for _bits, _names in {
    0: "dynamic string",
    1: "u1",
    2: "u2",
    3: "u3",
    4: "i4 u4 nf4 f4e2m1",
    6: "u6",
    8: "f8e4m3 f8e5m2 f8e8m0",
    16: "bf16",
}.items():
    for _name in _names.split():
        _define(_name, _bits)
Type.undefined = Type.dynamic
