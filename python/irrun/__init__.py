"""Runs Inference Engine and OpenVINO IR networks, of any version, on the CPU.

scores, = irrun.Network("net.xml", threads=2)(x)
"""

from . import _core
from ._arrays import Outputs, Port
from ._errors import (
    ArgumentError,
    CancelledError,
    Error,
    FileError,
    LimitError,
    NetworkWarning,
    OutOfMemoryError,
    UnsupportedError,
)
from ._generation import Generator
from ._network import Network, Request
from ._profile import Node, Profile
from ._source import Limits, Pictures
from ._state import State
from ._upgrade import upgrade
from ._vision import Finding, Framing, Vision

__version__ = _core.version()
__all__ = [
    "ArgumentError",
    "CancelledError",
    "Error",
    "FileError",
    "Finding",
    "Framing",
    "Generator",
    "LimitError",
    "Limits",
    "Network",
    "NetworkWarning",
    "Node",
    "OutOfMemoryError",
    "Outputs",
    "Pictures",
    "Port",
    "Profile",
    "Request",
    "State",
    "UnsupportedError",
    "Vision",
    "upgrade",
]
