"""Helpers."""

from .._subset import refuse_other_names
from . import types

__all__ = ["types"]
__getattr__ = refuse_other_names(__name__)
