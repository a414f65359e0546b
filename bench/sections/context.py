"""What the options of a run mean to its sections."""

from __future__ import annotations

from dataclasses import dataclass, replace

from race import Budget, Entry
from results import IRRUN, OPENVINO, OPENVINO_DEFAULT
from runtimes import Runtimes
from suite import Network


@dataclass(frozen=True)
class Context:
    runtimes: Runtimes
    budget: Budget
    threads: list[int]
    peers: list[str]
    only: list[str]

    def selected(self, name: str, groups: list[str]) -> bool:
        return not self.only or any(word in name or word in groups for word in self.only)

    def irrun(self, network: Network, threads: int, column: str = IRRUN, **settings: object) -> Entry:
        settings = {"threads": threads, **network.settings, **settings}
        return Entry(column, self.runtimes.irrun, network.xml, network.inputs, settings)

    def builds(self, network: Network, threads: int, **settings: object) -> list[Entry]:
        """irrun, and each baseline at the same settings."""
        ours = self.irrun(network, threads, IRRUN, **settings)
        baselines = self.runtimes.baselines.items()
        return [ours, *(replace(ours, column=column, program=program) for column, program in baselines)]

    def openvino(
        self, network: Network, threads: int, *variants: dict[str, object], column: str = OPENVINO
    ) -> list[Entry]:
        """An entry for each variant of the settings, held to f32, if this peer takes part."""
        if "openvino" not in self.peers:
            return []
        common = {"threads": threads, **network.settings, **F32}
        return [
            Entry(column, self.runtimes.openvino, network.xml, network.inputs, common | variant)
            for variant in variants
        ]

    def openvino_default(self, network: Network, threads: int) -> list[Entry]:
        """Told nothing but the thread count. It trades accuracy for speed, so it need not agree."""
        if "openvino" not in self.peers:
            return []
        settings = {"threads": threads, **network.settings}
        return [
            Entry(
                OPENVINO_DEFAULT, self.runtimes.openvino, network.xml, network.inputs, settings, checked=False
            )
        ]


F32: dict[str, object] = {"INFERENCE_PRECISION_HINT": "f32"}
LATENCY_HINT: dict[str, object] = {"PERFORMANCE_HINT": "LATENCY"}
ONE_UNPINNED_STREAM: dict[str, object] = {"NUM_STREAMS": 1, "ENABLE_CPU_PINNING": "NO"}
