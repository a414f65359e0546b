"""The processor that the benchmark runs on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

CPUS = Path("/sys/devices/system/cpu")
NOTABLE_FLAGS = ("avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "amx_int8", "asimd", "asimddp")


def one_per_core(cpus: Iterable[int], folder: Path = CPUS) -> list[int]:
    """A CPU whose siblings are not listed, as in some sandboxes, counts as a core of its own."""
    chosen: dict[str, int] = {}
    for cpu in sorted(cpus):
        try:
            siblings = (folder / f"cpu{cpu}/topology/thread_siblings_list").read_text().strip()
        except OSError:
            siblings = ""
        chosen.setdefault(siblings or str(cpu), cpu)
    return list(chosen.values())


def confine(cores: int) -> int:
    """Keeps this process and its workers on so many physical cores. Returns how many there were."""
    chosen = one_per_core(os.sched_getaffinity(0))[:cores]
    os.sched_setaffinity(0, chosen)
    return len(chosen)


def cpu_info() -> dict[str, str]:
    return dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))


def flags() -> set[str]:
    info = cpu_info()
    return set(info.get("flags", info.get("Features", "")).split())


def processor(cores: int) -> str:
    info, present = cpu_info(), flags()
    model = [f"{key} {info[key]}" for key in ("cpu family", "model") if key in info]
    vectors = [flag for flag in NOTABLE_FLAGS if flag in present]
    return ", ".join([info.get("model name", os.uname().machine), *model, *vectors, f"{cores} cores used"])


def lower_instruction_sets(present: set[str]) -> dict[str, str]:
    """irrun's levels below the CPU's best, highest first, each with oneDNN's name for the same features."""
    lower = {}
    if "amx_int8" in present:
        lower["avx512"] = "AVX512_CORE_VNNI"
    if "avx512vl" in present:
        lower["avx2"] = "AVX2_VNNI" if "avx_vnni" in present else "AVX2"
    return lower
