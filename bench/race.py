"""Times runtimes against each other, each in a process of its own.

A worker loads its network and runs it once. After that it reads numbers from standard input: N asks for N
runs, and 0 for the outputs. It answers runs with their median in seconds, on a line. A worker in C also
takes -1, to read its file of inputs again and run once.

Workers take turns, and all but one are stopped by a signal, so spinning threads cost nobody else anything.
"""

from __future__ import annotations

import math
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from results import Measurement, Row
from workers import tensors
from workers.tensors import Array

COLD_START_NEGLIGIBLE = 0.1  # seconds per run from which refilling the caches is lost in the noise
SLOW_RUN = 3  # seconds per run from which one turn is enough for a runtime that is far behind
FAR_BEHIND = 10


def relative_error(got: Array, want: Array) -> float:
    return float(np.abs(got - want).max() / np.abs(want).max())


@dataclass(frozen=True)
class Budget:
    rounds: int
    turn_seconds: float


@dataclass(frozen=True)
class Agreement:
    tolerance: float = 1e-3
    error: Callable[[Array, Array], float] = relative_error

    def check(self, outputs: list[Array], expected: list[Array]) -> None:
        if [y.size for y in outputs] != [y.size for y in expected]:
            raise WorkerError("the outputs differ in size")
        errors = [self.error(got.ravel(), want.ravel()) for got, want in zip(outputs, expected, strict=True)]
        if not all(error <= self.tolerance for error in errors):
            raise WorkerError(f"the outputs differ by {np.max(errors):.1e}")


@dataclass(frozen=True)
class Entry:
    """One runtime at one of its settings. Entries of a runtime share a column, which shows the best."""

    column: str
    program: list[str]
    model: Path
    inputs: list[Array]
    settings: dict[str, object] = field(default_factory=dict)
    checked: bool = True  # false where it is not meant to compute the same as the others


class WorkerError(Exception):
    pass


class Worker:
    def __init__(self, entry: Entry, stack: ExitStack) -> None:
        """Starts the process, which `stack` ends, and waits for its first result."""
        self.entry = entry
        self.samples: list[float] = []
        self.inputs = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        self.messages = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        tensors.write(self.inputs, entry.inputs)
        settings = [str(word) for pair in entry.settings.items() for word in pair]
        command = [*entry.program, str(entry.model), self.inputs.name, *settings]
        start = time.perf_counter()
        self.process = stack.enter_context(
            subprocess.Popen(
                command,
                cwd=Path(__file__).parent,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.messages,
                bufsize=-1,
            )
        )
        stack.callback(self.process.kill)
        assert self.process.stdin
        assert self.process.stdout
        self.commands, self.replies = self.process.stdin, self.process.stdout
        with self.turn():
            self.latest = self.reply()
            self.startup_seconds = time.perf_counter() - start

    @contextmanager
    def turn(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGCONT)
        try:
            yield
        except EOFError:
            status = self.process.wait()
            self.messages.seek(0)
            lines = self.messages.read().strip().splitlines()
            raise WorkerError(lines[-1] if lines and status > 0 else f"ended with status {status}") from None
        finally:
            self.process.send_signal(signal.SIGSTOP)

    def send(self, runs: int) -> None:
        self.commands.write(b"%d\n" % runs)
        self.commands.flush()

    def reply(self) -> float:
        if not (line := self.replies.readline()):
            raise EOFError
        return float(line)

    def outputs(self) -> list[Array]:
        with self.turn():
            self.send(0)
            return tensors.read(self.replies)

    def outputs_for(self, inputs: list[Array]) -> list[Array]:
        """They replace the entry's inputs, whose sizes they must have."""
        self.inputs.seek(0)
        tensors.write(self.inputs, inputs)
        with self.turn():
            self.send(-1)
            self.latest = self.reply()
        return self.outputs()

    def sample(self, seconds: float) -> None:
        with self.turn():
            if self.latest < COLD_START_NEGLIGIBLE:
                self.send(math.ceil(0.2 * seconds / self.latest))
                self.latest = self.reply()
            self.send(math.ceil(seconds / self.latest))
            self.latest = self.reply()
        self.samples.append(self.latest)

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


@contextmanager
def recording_failure(row: Row, entry: Entry) -> Iterator[None]:
    try:
        yield
    except WorkerError as failure:
        row.failures[entry.column] = str(failure)


def record(row: Row, entry: Entry, samples: list[float]) -> None:
    """Keeps the column's lowest median. Noise is half the interquartile range, as a share of the median."""
    low, median, high = statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else samples * 3
    best = row.columns.get(entry.column)
    if best is None or median < best.value:
        settings = {key: str(value) for key, value in entry.settings.items()}
        row.columns[entry.column] = Measurement(median, (high - low) / 2 / median, settings)


def race(row: Row, entries: list[Entry], budget: Budget, agreement: Agreement) -> Row:
    """Fills the row with seconds per run. Every entry's outputs must agree with those of the first."""
    first: list[Array] = []

    def agrees(worker: Worker) -> None:
        nonlocal first
        if worker.entry.checked:
            outputs = worker.outputs()
            first = first or outputs
            agreement.check(outputs, first)

    return race_admitted(row, entries, budget, agrees)


def race_admitted(row: Row, entries: list[Entry], budget: Budget, admit: Callable[[Worker], None]) -> Row:
    """Fills the row with seconds per run, for the workers on which `admit` raises no WorkerError."""
    with ExitStack() as stack:
        workers: list[Worker] = []
        for entry in entries:
            with recording_failure(row, entry):
                worker = Worker(entry, stack)
                admit(worker)
                workers.append(worker)
        for _ in range(budget.rounds):
            for worker in workers:
                outrun = worker.latest > max(SLOW_RUN, FAR_BEHIND * min(other.latest for other in workers))
                if worker.process.poll() is None and not (outrun and worker.samples):
                    with recording_failure(row, worker.entry):
                        worker.sample(budget.turn_seconds)
            workers = workers[1:] + workers[:1]
        for worker in workers:
            if worker.process.poll() is None:
                record(row, worker.entry, worker.samples)
    return row


def race_starts(seconds: Row, memory: Row, entries: list[Entry], rounds: int) -> None:
    """Fills the rows with the time to a new process's first result, and its peak resident bytes by then.

    An untimed start of the last entry fills the page cache, and its model cache if it has one.
    """
    with recording_failure(seconds, entries[-1]), ExitStack() as stack:
        Worker(entries[-1], stack)
    samples: list[list[tuple[float, int]]] = [[] for _ in entries]
    for _ in range(rounds):
        for entry, taken in zip(entries, samples, strict=True):
            with recording_failure(seconds, entry), ExitStack() as stack:
                worker = Worker(entry, stack)
                taken.append((worker.startup_seconds, worker.peak_bytes()))
    memory.failures = seconds.failures
    for entry, taken in zip(entries, samples, strict=True):
        if taken:
            record(seconds, entry, [duration for duration, _ in taken])
            record(memory, entry, [peak for _, peak in taken])
