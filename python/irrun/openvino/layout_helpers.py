"""The layouts of ports, and their usual axes."""

from __future__ import annotations

from operator import methodcaller

from ._layout import Layout
from ._ports import Output
from ._subset import refuse_other_names

AXES = "NCDHW"

has_batch, has_channels, has_depth, has_height, has_width = (methodcaller("has_name", axis) for axis in AXES)
batch_idx, channels_idx, depth_idx, height_idx, width_idx = (
    methodcaller("get_index_by_name", axis) for axis in AXES
)


def get_layout(port: Output) -> Layout:
    return port._layout


def set_layout(port: Output, layout: Layout | str) -> None:
    port._layout = Layout(layout)


__getattr__ = refuse_other_names(__name__)
