"""A model's <rt_info>: groups are dicts, and values are OVAny."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._errors import ArgumentError, Error
from ._subset import Subset

RTMap = dict[str, Any]
Path = str | Sequence[str]

TRUTHS = {"yes": True, "true": True, "no": False, "false": False}


class OVAny(Subset):
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value: Any = value.value if isinstance(value, OVAny) else value

    def get(self) -> Any:
        return self.value

    def set(self, value: Any) -> None:
        self.value = value

    def astype(self, dtype: type) -> Any:
        try:
            if dtype is bool and isinstance(self.value, str):
                return TRUTHS[self.value.lower()]
            return dtype(self.value)
        except (KeyError, TypeError, ValueError):
            raise ArgumentError(f"{self.value!r} cannot be read as {dtype.__name__}") from None

    def aslist(self, dtype: type | None = None) -> list[Any]:
        items = self.value.split() if isinstance(self.value, str) else self.value
        return [OVAny(item).astype(dtype) if dtype else item for item in items]

    def __getitem__(self, key: Any) -> Any:
        return self.value[key]

    def __contains__(self, key: Any) -> bool:
        return key in self.value

    def __eq__(self, other: object) -> bool:
        return bool(self.value == OVAny(other).value)

    def __str__(self) -> str:
        return str(self.value)

    def __repr__(self) -> str:
        return f"<OVAny: {self.value!r}>"


def read_rt_info(network: _core.Network) -> RTMap:
    groups: list[RTMap] = [{}]
    for depth, key, value in _core.list_metadata(network):
        del groups[depth + 1 :]
        entry = groups[depth][key] = {} if value is None else OVAny(value)
        if isinstance(entry, dict):
            groups.append(entry)
    if "cli_parameters" in groups[0]:
        groups[0].setdefault("conversion_parameters", groups[0].pop("cli_parameters"))
    return groups[0]


def _keys(path: Path) -> Sequence[str]:
    return [path] if isinstance(path, str) else path


def _plain(entry: Any) -> Any:
    return (
        {key: _plain(item) for key, item in entry.items()} if isinstance(entry, dict) else OVAny(entry).value
    )


def search(root: RTMap, path: Path) -> OVAny | None:
    entry: Any = root
    for key in _keys(path):
        if not isinstance(entry, dict) or key not in entry:
            return None
        entry = entry[key]
    return entry if isinstance(entry, OVAny) else OVAny(_plain(entry))


def find(root: RTMap, path: Path) -> OVAny:
    entry = search(root, path)
    if entry is None:  # programs match this text
        raise Error("Cannot get runtime attribute. Path to runtime attribute is incorrect.")
    return entry


def store(root: RTMap, path: Path, value: Any) -> None:
    *groups, last = _keys(path)
    for key in groups:
        if not isinstance(root.get(key), dict):
            root[key] = {}
        root = root[key]
    root[last] = dict(value) if isinstance(value, dict) else OVAny(value)
