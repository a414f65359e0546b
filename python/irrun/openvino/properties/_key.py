"""The names of properties."""

from __future__ import annotations

from typing import Any


class Key(str):
    """A name. Called, it gives itself, or with a value the pair of both."""

    def __call__(self, *value: Any) -> Any:
        return (str(self), *value) if value else str(self)
