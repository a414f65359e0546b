"""The keys of properties."""

from .._subset import refuse_other_names
from . import device, hint, streams
from ._key import Key

__all__ = ["device", "hint", "streams"]

available_devices = Key("AVAILABLE_DEVICES")
cache_dir = Key("CACHE_DIR")
compilation_num_threads = Key("COMPILATION_NUM_THREADS")
enable_mmap = Key("ENABLE_MMAP")
enable_profiling = Key("PERF_COUNT")
execution_devices = Key("EXECUTION_DEVICES")
inference_num_threads = Key("INFERENCE_NUM_THREADS")
loaded_from_cache = Key("LOADED_FROM_CACHE")
model_name = Key("NETWORK_NAME")
num_streams = streams.num
optimal_number_of_infer_requests = Key("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
range_for_async_infer_requests = Key("RANGE_FOR_ASYNC_INFER_REQUESTS")
range_for_streams = Key("RANGE_FOR_STREAMS")
supported_properties = Key("SUPPORTED_PROPERTIES")

__getattr__ = refuse_other_names(__name__)
