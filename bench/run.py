#!/usr/bin/env python3
"""Times irrun beside other runtimes; docs/performance.md has the method.

examples:
  ./dev bench
  ./dev bench --only unet --quick
  ./dev bench --sections latency --only core --peers openvino --threads 2
  ./dev bench --sections latency startup int8 --peers openvino --baseline ../older/build
  ./dev bench --sections operators --only backward-data
  ./dev bench --sections every-operator --only TopK movement

Generated networks, exports and downloaded peers are kept in build-bench/, or in $IRRUN_BENCH_CACHE.
The exit status is 1 if irrun fails on a case or its outputs differ from a peer's.
"""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

import machine
import summary
import tables
from convert import ROOT
from race import Budget
from results import DEFAULT_PRECISION, IRRUN, Results
from runtimes import LIBRARY, Runtimes
from sections import SECTIONS
from sections.context import Context

PEERS = ["openvino", "onnxruntime", "ncnn", "onednn", "megengine", "llama"]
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
        help="parts of names, or groups: named, published, core, exports, int8, product, backward-data, "
        "resample, region, dct, mesh, and the families in bench/catalogue/__init__.py",
    )
    add(
        "--sections",
        nargs="+",
        choices=SECTIONS,
        help="default: all; with --only, latency, int8 and operators",
    )
    add(
        "--peers",
        nargs="*",
        choices=PEERS,
        help="default: all; --quick leaves out onnxruntime, ncnn and llama",
    )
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
    add(
        "--baseline",
        type=Path,
        action="append",
        default=[],
        metavar="BUILD",
        help="another build of irrun to time beside this one; may be repeated",
    )
    add("--json", type=Path, metavar="FILE", help="where the results go (default BUILD/bench.json)")
    args = parser.parse_args()
    if any(value is not None and value <= 0 for value in (*args.threads, args.rounds, args.seconds)):
        parser.error("--threads, --rounds and --seconds must be positive")
    if args.peers is None:
        args.peers = [peer for peer in PEERS if not (args.quick and peer in ("onnxruntime", "ncnn", "llama"))]
    args.sections = args.sections or (["latency", "int8", "operators"] if args.only else list(SECTIONS))
    return args


def command() -> str:
    """This run's, without the paths of this machine."""
    text = " ".join(["./dev bench", *(word.replace(" ", "_") for word in sys.argv[1:])])
    return re.sub(r"(--ba\w*)[ =]\S+", r"\1 BUILD", re.sub(r" --(bu|j)\w*[ =]\S+", "", text))


def main() -> int:
    args = options()
    for build in (args.build, *args.baseline):
        if not (build / LIBRARY).exists():
            sys.exit(f"{build / LIBRARY} is missing: run ./dev build in its source tree")
    runtimes = Runtimes(args.build.resolve(), [build.resolve() for build in args.baseline])
    usual = QUICK if args.quick else FULL
    budget = Budget(args.rounds or usual.rounds, args.seconds or usual.turn_seconds)
    context = Context(runtimes, budget, args.threads, args.peers, args.only)
    cores = machine.confine(max(2, *args.threads))
    results = Results({"Command": f"`{command()}`", "CPU": machine.processor(cores)})
    if "openvino" in args.peers:
        results.facts[DEFAULT_PRECISION] = runtimes.openvino_precision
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
    rows = results.rows
    parts = [
        *tables.details(rows),
        *summary.comparisons(rows),
        *summary.overview(rows),
        tables.facts(results),
    ]
    print("", *parts, sep="\n")
    return int(any(IRRUN in row.failures for row in results.rows))


if __name__ == "__main__":
    sys.exit(main())
