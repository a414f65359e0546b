"""Hints. irrun obeys those of precision and performance mode; the others tune what it does not have."""

from enum import Enum

from .._subset import refuse_other_names
from ._key import Key

PerformanceMode = Enum("PerformanceMode", "LATENCY THROUGHPUT CUMULATIVE_THROUGHPUT")
ExecutionMode = Enum("ExecutionMode", "PERFORMANCE ACCURACY")
Priority = Enum("Priority", {"LOW": 0, "MEDIUM": 1, "HIGH": 2, "DEFAULT": 1})
SchedulingCoreType = Enum("SchedulingCoreType", "ANY_CORE PCORE_ONLY ECORE_ONLY", start=0)

allow_auto_batching = Key("ALLOW_AUTO_BATCHING")
dynamic_quantization_group_size = Key("DYNAMIC_QUANTIZATION_GROUP_SIZE")
enable_cpu_pinning = Key("ENABLE_CPU_PINNING")
enable_hyper_threading = Key("ENABLE_HYPER_THREADING")
execution_mode = Key("EXECUTION_MODE_HINT")
inference_precision = Key("INFERENCE_PRECISION_HINT")
kv_cache_precision = Key("KV_CACHE_PRECISION")
model_priority = Key("MODEL_PRIORITY")
num_requests = Key("PERFORMANCE_HINT_NUM_REQUESTS")
performance_mode = Key("PERFORMANCE_HINT")
scheduling_core_type = Key("SCHEDULING_CORE_TYPE")

__getattr__ = refuse_other_names(__name__)
