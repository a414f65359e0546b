"""Text generation from a folder that `optimum-cli export openvino` wrote."""

from .generator import Generator
from .sampling import Sampling

__all__ = ["Generator", "Sampling"]
