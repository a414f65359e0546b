"""The part of OpenVINO's Python API that programs use to run models. Any other name raises an error.

import irrun.openvino as ov
"""

import sys
from types import ModuleType

from . import layout_helpers, preprocess, properties, utils
from ._compiled import CompiledModel
from ._layout import Layout
from ._loading import Core, Version, compile_model, get_version
from ._model import Model, get_batch, set_batch
from ._nodes import Node
from ._ports import Output, OVDict
from ._profiling import ProfilingInfo
from ._queue import AsyncInferQueue
from ._request import InferRequest
from ._rt_info import OVAny
from ._shapes import Dimension, PartialShape, Shape
from ._state import VariableState
from ._subset import refuse_other_names
from ._tensor import Tensor
from ._types import Type

ConstOutput = Output

__version__ = get_version()
__all__ = [
    "AsyncInferQueue",
    "CompiledModel",
    "ConstOutput",
    "Core",
    "Dimension",
    "InferRequest",
    "Layout",
    "Model",
    "Node",
    "OVAny",
    "OVDict",
    "Output",
    "PartialShape",
    "ProfilingInfo",
    "Shape",
    "Tensor",
    "Type",
    "VariableState",
    "Version",
    "compile_model",
    "get_batch",
    "get_version",
    "layout_helpers",
    "preprocess",
    "properties",
    "runtime",
    "set_batch",
    "utils",
]
__getattr__ = refuse_other_names(__name__)

# Packages import these at their top, for graphs that few of their paths build. So it is the call that fails.
for _name in ("op", *(f"opset{number}" for number in range(1, 18))):
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = _module = ModuleType(f"{__name__}.{_name}")
    vars(_module)["__getattr__"] = refuse_other_names(_module.__name__)

# Programs of 2022 to 2024 find the same modules under "runtime".
runtime = sys.modules[__name__]
for _name in [name for name in sys.modules if f"{name}.".startswith(f"{__name__}.") and "._" not in name]:
    sys.modules[_name.replace(__name__, f"{__name__}.runtime", 1)] = sys.modules[_name]
