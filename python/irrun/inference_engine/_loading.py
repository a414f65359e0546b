"""The two ways to load a network: by a core, and before 2019 by a plugin."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._source import PathLike
from ..openvino import Core, Version, get_version
from ..openvino._loading import Config, File
from ..openvino._subset import Subset
from ._network import IENetwork
from ._running import ExecutableNetwork, config_text


class IECore(Subset):
    def __init__(self, xml_config_file: str = "") -> None:
        self._core = Core(xml_config_file)

    @property
    def available_devices(self) -> list[str]:
        return self._core.get_available_devices()

    def get_versions(self, device_name: str) -> dict[str, Version]:
        return self._core.get_versions(device_name)

    def add_extension(self, extension_path: PathLike, device_name: str = "CPU") -> None:
        """Passes over Intel's library of further layers, which irrun has built in."""
        if "cpu_extension" not in Path(extension_path).name:
            self._core.add_extension(extension_path)

    def set_config(self, config: Config, device_name: str = "") -> None:
        self._core.set_property(device_name, config)

    def get_config(self, device_name: str, config_name: str) -> str:
        return config_text(self._core.get_property(device_name, config_name))

    def get_metric(self, device_name: str, metric_name: str) -> Any:
        return self._core.get_property(device_name, metric_name)

    def read_network(
        self, model: File, weights: File | None = None, init_from_buffer: bool = False
    ) -> IENetwork:
        return IENetwork(model, weights, init_from_buffer, self._core)

    def query_network(self, network: IENetwork, device_name: str, config: Config = None) -> dict[str, str]:
        return dict.fromkeys(network._supported_layers(), device_name)

    def load_network(
        self,
        network: IENetwork | File,
        device_name: str = "CPU",
        config: Config = None,
        num_requests: int = 1,
    ) -> ExecutableNetwork:
        network = network if isinstance(network, IENetwork) else self.read_network(network)
        return ExecutableNetwork(
            network, self._core.compile_model(network._model, device_name, config), num_requests
        )


class IEPlugin(Subset):
    def __init__(self, device: str = "", plugin_dirs: object = None) -> None:
        self._core = IECore()
        self._core.get_versions(device)
        self.device, self.version = device, get_version()

    def add_cpu_extension(self, extension_path: PathLike) -> None:
        self._core.add_extension(extension_path)

    def set_config(self, config: Config) -> None:
        self._core.set_config(config)

    def get_supported_layers(self, net: IENetwork) -> set[str]:
        return set(self._core.query_network(net, self.device))

    def load(self, network: IENetwork, num_requests: int = 1, config: Config = None) -> ExecutableNetwork:
        return self._core.load_network(network, self.device, config, num_requests)
