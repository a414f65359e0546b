"""Devices and properties: those that irrun obeys, and the tuning that means nothing to it."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from .._errors import ArgumentError
from .._source import Precision
from ._rt_info import OVAny
from ._subset import left_out
from ._types import Type, type_named
from .properties.hint import ExecutionMode, PerformanceMode

Settings = dict[str, Any]

AUTOMATIC = -1
DEFAULTS: Settings = {
    "INFERENCE_NUM_THREADS": 0,
    "INFERENCE_PRECISION_HINT": Type.f32,
    "PERFORMANCE_HINT": PerformanceMode.LATENCY,
    "PERFORMANCE_HINT_NUM_REQUESTS": 0,
    "EXECUTION_MODE_HINT": ExecutionMode.PERFORMANCE,
    "NUM_STREAMS": 0,
    "PERF_COUNT": False,
    "CACHE_DIR": "",
    "limits": {},  # these two are irrun's own, as for irrun.Network
    "spare_weights": False,
}
OLD_KEYS = {"CPU_THREADS_NUM": "INFERENCE_NUM_THREADS", "CPU_THROUGHPUT_STREAMS": "NUM_STREAMS"}
# Keys that would change a result, with the values that do not.
REFUSED = {"DYN_BATCH_ENABLED": ("NO", "FALSE"), "CACHE_ENCRYPTION_CALLBACKS": ()}

OWN_DEVICES = {"", "CPU", "AUTO"}
OTHER_DEVICES = {"GPU", "NPU", "MYRIAD", "HDDL", "GNA", "FPGA", "VPUX"}
COMBINERS = {"AUTO", "MULTI", "HETERO", "BATCH"}


def _word(value: Any) -> str:
    return str(getattr(value, "name", value)).upper()


def _count(value: Any) -> int:
    if int(value) < 0:
        raise ValueError
    return int(value)


def _streams(value: Any) -> int:
    return AUTOMATIC if _word(value).endswith(("AUTO", "NUMA")) else max(int(value), AUTOMATIC)


def _truth(value: Any) -> bool:
    return bool(OVAny(value).astype(bool))


def _precision(value: Any) -> Type:
    chosen = value if isinstance(value, Type) else type_named(str(value).lower().replace("fp", "f"))
    if chosen not in (Type.f32, Type.bf16, Type.f16, Type.dynamic):
        raise ValueError
    return chosen


PARSERS: dict[str, Callable[[Any], Any]] = {
    "INFERENCE_NUM_THREADS": _count,
    "INFERENCE_PRECISION_HINT": _precision,
    "PERFORMANCE_HINT": lambda value: PerformanceMode[_word(value) or "LATENCY"],
    "PERFORMANCE_HINT_NUM_REQUESTS": _count,
    "EXECUTION_MODE_HINT": lambda value: ExecutionMode[_word(value)],
    "NUM_STREAMS": _streams,
    "PERF_COUNT": _truth,
    "CACHE_DIR": str,
    "limits": dict,
    "spare_weights": _truth,
}


def key_of(name: Any) -> str:
    """From a string, or a member of `properties`."""
    return OLD_KEYS.get(str(name), str(name))


def parse(config: Mapping[Any, Any] | tuple[Any, Any] | None) -> Settings:
    settings: Settings = {}
    for name, given in dict([config] if isinstance(config, tuple) else config or {}).items():
        key, value = key_of(name), OVAny(given).value
        if key in REFUSED and _word(value) not in REFUSED[key]:
            raise left_out(f"The property {key}")
        try:
            if key == "ENFORCE_BF16":
                key, value = "INFERENCE_PRECISION_HINT", Type.bf16 if _truth(value) else Type.f32
            settings[key] = PARSERS[key](value) if key in PARSERS else value
        except (KeyError, TypeError, ValueError):
            raise ArgumentError(f"{value!r} is no value for the property {name}") from None
    return settings


def precision_of(settings: Settings) -> Precision:
    return "fast" if settings["INFERENCE_PRECISION_HINT"] in (Type.bf16, Type.f16) else "f32"


def streams_of(settings: Settings, threads: int) -> int:
    """How many requests it pays to run at once."""
    streams: int = settings["NUM_STREAMS"]
    if streams > 0:
        return streams
    if streams == AUTOMATIC or settings["PERFORMANCE_HINT"] is not PerformanceMode.LATENCY:
        return min(threads, settings["PERFORMANCE_HINT_NUM_REQUESTS"] or threads)
    return 1


def devices_in(name: str | None) -> set[str]:
    """Those in a name such as "GPU.1" or "MULTI:CPU(2),GPU"."""
    first, _, rest = (name or "").partition(":")
    names = rest.split(",") if rest and first in COMBINERS else [name or ""]
    devices = {re.split(r"[.(]", each.strip().lstrip("-"))[0] for each in names}
    if not devices <= OWN_DEVICES | OTHER_DEVICES | COMBINERS:
        raise ArgumentError(f'Device with "{name}" name is not registered; irrun has "CPU"')
    return devices


def warn_of_other_devices(name: str | None, stacklevel: int) -> None:
    if devices_in(name) <= OTHER_DEVICES and not (name or "").startswith("AUTO"):
        warnings.warn(f"irrun has no device {name}, and runs the model on the CPU", stacklevel=stacklevel + 1)
