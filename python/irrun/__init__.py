"""Runs Inference Engine and OpenVINO IR networks, of any version, on the CPU.

scores, = irrun.Network("net.xml", threads=2)(x)
"""

from . import _core
from ._arrays import Outputs, Port
from ._errors import (
    ArgumentError,
    Error,
    FileError,
    LimitError,
    NetworkWarning,
    OutOfMemoryError,
    UnsupportedError,
)
from ._network import Network, Request
from ._source import Limits, Pictures
from ._state import State
from ._vision import Finding, Framing, Vision

__version__ = _core.version()
__all__ = [
    "ArgumentError",
    "Error",
    "FileError",
    "Finding",
    "Framing",
    "LimitError",
    "Limits",
    "Network",
    "NetworkWarning",
    "OutOfMemoryError",
    "Outputs",
    "Pictures",
    "Port",
    "Request",
    "State",
    "UnsupportedError",
    "Vision",
]
