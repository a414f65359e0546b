"""Reading and compiling models."""

from __future__ import annotations

import io
import os
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import _core
from .._errors import ArgumentError, FileError
from .._source import PathLike, Source, locate
from . import _settings
from ._compiled import CompiledModel
from ._model import Model
from ._settings import DEFAULTS, Settings, devices_in, key_of
from ._subset import Subset, left_out
from ._tensor import Tensor

Config = Mapping[Any, Any] | None
File = PathLike | bytes | io.BytesIO | Tensor

API_VERSION = (2026, 4, 0)  # of the OpenVINO whose behaviour is followed, since programs compare it


def get_version() -> str:
    return f"{'.'.join(map(str, API_VERSION))}-irrun-{_core.version()}"


@dataclass(frozen=True)
class Version:
    description: str = "irrun"
    build_number: str = get_version()
    major: int = API_VERSION[0]
    minor: int = API_VERSION[1]
    patch: int = API_VERSION[2]


def _located(file: File) -> Path | bytes:
    if isinstance(file, Tensor):
        return file.data.tobytes()
    return file.getvalue() if isinstance(file, io.BytesIO) else locate(file)


def contents_of(file: Path | bytes) -> bytes:
    if isinstance(file, bytes):
        return file
    try:
        return file.read_bytes()
    except OSError as error:
        raise FileError(f"{file}: {error.strerror}") from None


def _files(model: File, weights: File | None) -> tuple[Path | bytes, Path | bytes | None]:
    """Both as paths, or both as contents."""
    xml, data = _located(model), _located(weights) if weights else None
    return (xml, data) if data is None or type(xml) is type(data) else (contents_of(xml), contents_of(data))


def _cpu_name() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def _facts() -> Settings:
    return {
        "AVAILABLE_DEVICES": [""],
        "EXECUTION_DEVICES": ["CPU"],
        "FULL_DEVICE_NAME": _cpu_name(),
        "DEVICE_ARCHITECTURE": platform.machine().replace("x86_64", "intel64").replace("aarch64", "arm64"),
        "OPTIMIZATION_CAPABILITIES": ["FP32", "INT8", "BIN"],
        "RANGE_FOR_ASYNC_INFER_REQUESTS": (1, 1, 1),
        "RANGE_FOR_STREAMS": (1, _core.default_threads()),
    }


class Core(Subset):
    """Holds the properties and extensions that later models are read and compiled with."""

    def __init__(self, xml_config_file: str = "") -> None:
        if xml_config_file:
            raise left_out("A Core with a file of plugins")
        self._settings: dict[str, Settings] = {"": {}}  # by device; "" is for all
        self._extensions: tuple[Path, ...] = ()
        self._warned_of: set[str | None] = set()

    def get_available_devices(self) -> list[str]:
        return ["CPU"]

    available_devices = property(get_available_devices)

    def get_versions(self, device_name: str) -> dict[str, Version]:
        return dict.fromkeys(sorted(devices_in(device_name)), Version())

    def add_extension(self, library_path: PathLike) -> None:
        """Takes a shared object of irrun's custom layers."""
        if not isinstance(library_path, str | os.PathLike):
            raise left_out("Core.add_extension of anything but a path")
        extensions = (*self._extensions, Path(library_path).absolute())
        Source(b"", None, extensions=extensions).options()
        self._extensions = extensions

    def read_model(self, model: File, weights: File | None = None, config: Config = None) -> Model:
        """Takes paths or contents. The weights are by default in the .bin beside the XML."""
        settings = self._settings_for(None) | _settings.parse(config)
        own = {key: settings[key] for key in ("limits", "spare_weights")}
        return Model(Source(*_files(model, weights), extensions=self._extensions, **own))

    def compile_model(
        self,
        model: Model | File,
        device_name: str | None = None,
        config: Config = None,
        *,
        weights: File | None = None,
    ) -> CompiledModel:
        if not isinstance(device_name, str | None):
            raise left_out("Core.compile_model for a remote context")
        settings = self._settings_for(device_name) | _settings.parse(config)
        if device_name not in self._warned_of:
            self._warned_of.add(device_name)
            _settings.warn_of_other_devices(device_name, stacklevel=2)
        return CompiledModel(
            model if isinstance(model, Model) else self.read_model(model, weights, config), settings
        )

    def query_model(self, model: Model, device_name: str, config: Config = None) -> dict[str, str]:
        """The layers that irrun can run."""
        devices_in(device_name)
        return {node._name: device_name for node in model.get_ops() if node._type not in model._missing}

    def _settings_for(self, device_name: str | None) -> Settings:
        settings = DEFAULTS | self._settings[""] | self._settings.get("CPU", {})
        for device in sorted(devices_in(device_name) - {""}):
            settings |= self._settings.get(device, {})
        return settings

    def set_property(self, device_name: Any = None, properties: Any = None, *, property: Any = None) -> None:
        """Takes a dict or one (key, value) pair, after the name of a device or for all."""
        if not isinstance(device_name, str | None):
            device_name, properties = None, device_name
        parsed = _settings.parse(properties or property)
        for device in devices_in(device_name):
            self._settings.setdefault(device, {}).update(parsed)

    def get_property(self, device_name: Any, property: Any = None) -> Any:
        device_name, key = (
            (None, key_of(device_name)) if property is None else (device_name, key_of(property))
        )
        facts, settings = _facts(), self._settings_for(device_name)
        if key == "SUPPORTED_PROPERTIES":
            return dict.fromkeys([key, *facts], "RO") | dict.fromkeys(settings, "RW")
        if key not in facts | settings:
            raise ArgumentError(f"the device {device_name or 'CPU'} has no property {key}")
        return (facts | settings)[key]

    def __repr__(self) -> str:
        return "<Core: available plugins[CPU]>"


def compile_model(
    model: Model | File, device_name: str | None = "AUTO", config: Config = None
) -> CompiledModel:
    return Core().compile_model(model, device_name, config)
