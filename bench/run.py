#!/usr/bin/env python3
"""Times irrun beside other runtimes; docs/performance.md has the method.

examples:
  ./dev bench
  ./dev bench --only resnet50 --quick
  ./dev bench --sections latency --only core --peers openvino --threads 2
  ./dev bench --sections operators --only backward-data

Generated networks and downloaded peers are kept in build-bench/, or in $IRRUN_BENCH_CACHE.
The exit status is 1 if irrun fails on a case or its outputs differ from a peer's.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

import tables
from convert import ROOT
from race import Budget
from results import IRRUN, Results
from runtimes import Runtimes
from sections import SECTIONS
from sections.context import Context

PEERS = ["openvino", "onnxruntime", "ncnn", "onednn", "megengine"]
FULL, QUICK = Budget(rounds=5, turn_seconds=0.03), Budget(rounds=3, turn_seconds=0.02)


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "--only",
        nargs="+",
        default=[],
        metavar="WORD",
        help="parts of names, or groups: named, published, core, backward-data, resample, region, dct, mesh",
    )
    add("--sections", nargs="+", choices=SECTIONS, help="default: all; with --only, latency and operators")
    add("--peers", nargs="*", choices=PEERS, help="default: all; with --quick, all but onnxruntime and ncnn")
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N", help="default: 1 2")
    add("--quick", action="store_true", help=f"{QUICK.rounds} rounds of {QUICK.turn_seconds} s")
    add(
        "--rounds",
        type=int,
        metavar="N",
        help=f"turns that each runtime gets per case (default {FULL.rounds})",
    )
    add(
        "--seconds",
        type=float,
        help=f"length of a turn, which is at least one run (default {FULL.turn_seconds})",
    )
    add("--build", type=Path, default=ROOT / "build", help="the folder with libirrun.so")
    add("--json", type=Path, metavar="FILE", help="where the results go (default BUILD/bench.json)")
    args = parser.parse_args()
    if any(value is not None and value <= 0 for value in (*args.threads, args.rounds, args.seconds)):
        parser.error("--threads, --rounds and --seconds must be positive")
    if args.peers is None:
        args.peers = [peer for peer in PEERS if not (args.quick and peer in ("onnxruntime", "ncnn"))]
    args.sections = args.sections or (["latency", "operators"] if args.only else list(SECTIONS))
    return args


def confine(cores: int) -> int:
    """Keeps this process and its workers on so many physical cores. Returns how many there were."""
    chosen: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        chosen.setdefault(
            Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(), cpu
        )
    os.sched_setaffinity(0, list(chosen.values())[:cores])
    return min(cores, len(chosen))


def processor(cores: int) -> str:
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    vectors = [
        flag
        for flag in ("avx2", "avx512f", "asimd")
        if flag in info.get("flags", info.get("Features", "")).split()
    ]
    model = [f"{key} {info[key]}" for key in ("cpu family", "model") if key in info]
    return ", ".join([info.get("model name", os.uname().machine), *model, *vectors, f"{cores} cores used"])


def main() -> int:
    args = options()
    runtimes = Runtimes(args.build.resolve())
    if not runtimes.library.exists():
        sys.exit(f"{runtimes.library} is missing: build it first, or use ./dev bench")
    usual = QUICK if args.quick else FULL
    budget = Budget(args.rounds or usual.rounds, args.seconds or usual.turn_seconds)
    context = Context(runtimes, budget, args.threads, args.peers, args.only)
    results = Results(
        {
            "Command": f"`{' '.join(['./dev bench', *sys.argv[1:]])}`",
            "CPU": processor(confine(max(2, *args.threads))),
        }
    )
    for section in args.sections:
        for row in SECTIONS[section](context):
            print(tables.progress(row), file=sys.stderr)
            results.rows.append(row)
            results.facts["Versions"] = ", ".join(
                f"{name} {version}" for name, version in runtimes.versions.items()
            )
            results.save(args.json or args.build / "bench.json")
    if not results.rows:
        sys.exit("no case matches --only")
    facts, summary, losses, *details = tables.report(results)
    print("", *details, losses, summary, facts, sep="\n")
    return int(any(IRRUN in row.failures for row in results.rows))


if __name__ == "__main__":
    sys.exit(main())
