"""The error for whatever OpenVINO has and this package leaves out."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from .._errors import UnsupportedError


class LeftOutError(UnsupportedError, AttributeError):
    """Also an AttributeError, so that hasattr() and imports can probe for a feature."""


def left_out(what: str) -> LeftOutError:
    return LeftOutError(f"{what} is not in the part of OpenVINO's API that irrun has")


def refuse_other_names(module: str) -> Callable[[str], NoReturn]:
    """A module's __getattr__."""

    def refuse(name: str) -> NoReturn:
        raise left_out(f"{module.removeprefix('irrun.')}.{name}")

    return refuse


class Subset:
    """A class that has some of the members of its namesake in OpenVINO."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise left_out(f"{type(self).__name__}.{name}")
