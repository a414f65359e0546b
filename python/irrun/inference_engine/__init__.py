"""The Python API of the Inference Engine of 2018 to 2021. Any other name raises an error.

from irrun.inference_engine import IECore
"""

from ..openvino import get_version
from ..openvino._subset import refuse_other_names
from ._loading import IECore, IEPlugin
from ._network import DataPtr, IENetLayer, IENetwork, InputInfoPtr
from ._running import Blob, ExecutableNetwork, InferRequest, StatusCode, WaitMode

__version__ = get_version()
__all__ = [
    "Blob",
    "DataPtr",
    "ExecutableNetwork",
    "IECore",
    "IENetLayer",
    "IENetwork",
    "IEPlugin",
    "InferRequest",
    "InputInfoPtr",
    "StatusCode",
    "WaitMode",
    "get_version",
]
__getattr__ = refuse_other_names(__name__)
