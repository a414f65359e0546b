"""Networks, and the requests that run them."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from . import _core
from ._arrays import DTYPES, TYPES, Array, Binding, Outputs, Port, Value, as_tensor, copied
from ._errors import ArgumentError, Error, FileError
from ._futures import Backlog, Runner
from ._profile import Profile, read_profile
from ._source import Limits, PathLike, Pictures, Precision, Shape, Source, locate, warn, warnings_of
from ._state import State, states_of

Inputs = Value | Mapping[str, Value]

# A request that this many calls have done without is freed, with the memory of the last shape that it ran.
IDLE_CALLS = 64


def stamp(file: Path | bytes) -> tuple[int, ...] | None:
    """What changes when a file is written or replaced."""
    try:
        about = None if isinstance(file, bytes) else file.stat()
    except OSError:
        return None
    return about and (about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns)


class Plan:
    """A compiled network: what its requests share."""

    def __init__(self, source: Source) -> None:
        self.source = source
        options = source.options()
        before = stamp(source.xml)
        self.network = network = source.read(options)
        # For pickles, unless the file changed while it was read. Of an ONNX file only the size is kept.
        self.xml: bytes | int | None = None
        with suppress(OSError):
            xml: bytes | int = b""
            if not isinstance(source.xml, bytes):
                is_ir = _core.describe_network(network)[1]
                xml = source.xml.read_bytes() if is_ir else source.xml.stat().st_size
            self.xml = xml if stamp(source.xml) == before else None
        self.warnings = warnings_of(network)
        self.handle = _core.create_plan(network, options)
        self.find_input = partial(_core.find_input, network)
        self.find_output = partial(_core.find_output, network)
        input_count, output_count, self.threads, self.isa, self.is_stateful = _core.describe_plan(self.handle)
        self.inputs = tuple(self._port(True, index) for index in range(input_count))
        self.outputs = tuple(self._port(False, index) for index in range(output_count))
        self.states = states_of(self.handle)
        self.state_indices = {state.name: index for index, state in enumerate(self.states)}
        self.output_names = tuple(port.name for port in self.outputs)
        # Where a shape is known beforehand, the run writes straight into the array that is returned.
        static = all(port.is_static for port in self.inputs)
        self.known_shapes = [port.shape if static and port.is_static else None for port in self.outputs]

    def source_in_memory(self) -> Source:
        """With the bytes that were loaded in place of the paths, whatever those lead to by now."""
        if isinstance(self.source.xml, bytes):
            return self.source
        if self.xml is None:
            raise FileError(f"{self.source.xml}: changed while it was read; read the network again")
        weights = _core.copy_weights(self.network)
        if isinstance(self.xml, int):  # an ONNX file comes before its external data
            return replace(self.source, xml=weights[: self.xml], weights=weights[self.xml :])
        return replace(self.source, xml=self.xml, weights=weights)

    def _port(self, is_input: bool, index: int) -> Port:
        name, element_type, shape = _core.describe_port(self.handle, is_input, index)
        return Port(name, DTYPES[element_type], shape)

    def find_state(self, name: str) -> int:
        if name not in self.state_indices:
            raise ArgumentError(f"no state is named {name!r}; the states are {list(self.state_indices)}")
        return self.state_indices[name]

    def in_file_order(self, positional: tuple[Inputs, ...], named: dict[str, Value]) -> list[Value]:
        """Inputs without a name fill those that are left, in order."""
        unnamed: list[Value] = []
        pairs = list(named.items())
        for value in positional:
            if type(value) is not np.ndarray and isinstance(value, Mapping):
                pairs += value.items()
            else:
                unnamed.append(value)
        by_index = {self.find_input(name): value for name, value in pairs}
        if len(by_index) < len(pairs) or len(unnamed) + len(pairs) != len(self.inputs):
            names = ", ".join(repr(port.name) for port in self.inputs)
            raise ArgumentError(f"give each of these inputs once: {names}")
        for index in sorted(by_index):
            unnamed.insert(index, by_index[index])
        return unnamed


class Request:
    """The memory and the recurrent state of one stream of calls. Threads that share one take turns."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._handle = _core.create_request(plan.handle)
        self._locks = {os.getpid(): threading.Lock()}
        self._cut_off = False
        self._backlog = Backlog(1)

    def _lock(self) -> threading.Lock:
        """For after the calls that were submitted. A forked child takes a lock of its own, since nobody there
        would release one that was held."""
        self._backlog.await_latest()
        process = os.getpid()
        if process not in self._locks:
            self._cut_off |= any(lock.locked() for key, lock in list(self._locks.items()) if key != process)
        return self._locks.get(process) or self._locks.setdefault(process, threading.Lock())

    def _renew(self) -> None:
        self._handle = _core.create_request(self._plan.handle)
        self._locks = {os.getpid(): self._locks[os.getpid()]}
        self._cut_off = False

    def _whole_handle(self) -> _core.Request:
        if self._cut_off and self._plan.is_stateful:
            raise Error("the process was forked during a call, so the state is lost; call reset_state()")
        if self._cut_off:
            self._renew()
        return self._handle

    def __call__(self, /, *inputs: Inputs, **named: Value) -> Outputs:
        return self._perform(
            [as_tensor(value) for value in self._plan.in_file_order(inputs, named)], _core.run
        )

    def _perform(self, tensors: list[Binding], run: Runner) -> Outputs:
        plan = self._plan
        with self._lock():
            handle = self._whole_handle()
            for index, tensor in enumerate(tensors):
                _core.set_input(handle, index, *tensor)
            bound = [self._bind_output(index) for index in range(len(plan.outputs))]
            run(handle)
            arrays = [
                self._copy_output(index) if array is None else array for index, array in enumerate(bound)
            ]
        return Outputs(arrays, plan.output_names, plan.find_output)

    def submit(self, /, *inputs: Inputs, **named: Value) -> Future[Outputs]:
        """Copies the inputs, and runs the call in the background, after those submitted before it."""
        tensors = [copied(value) for value in self._plan.in_file_order(inputs, named)]
        return self._backlog.submit(partial(self._perform, tensors))

    def cancel(self) -> None:
        """From any thread: stops a run before its next layer. Its call raises CancelledError."""
        _core.cancel(self._handle)

    def start_profiling(self) -> None:
        """Times the nodes of later calls, and forgets earlier times."""
        with self._lock():
            _core.profile(self._whole_handle(), True)

    def stop_profiling(self) -> Profile:
        """The mean times of the calls since start_profiling(), or since the input shapes last changed."""
        with self._lock():
            profile = read_profile(self._whole_handle())
            _core.profile(self._handle, False)
        return profile

    def _bind_output(self, index: int) -> Array | None:
        shape = self._plan.known_shapes[index]
        if shape is None:
            return None
        array = np.empty(shape, self._plan.outputs[index].dtype)
        _core.set_output(self._handle, index, array, TYPES[array.dtype])
        return array

    def _copy_output(self, index: int) -> Array:
        element_type, shape = _core.describe_output(self._handle, index)
        array = np.empty(shape, DTYPES[element_type])
        _core.copy_output(self._handle, index, array, TYPES[array.dtype])
        return array

    def reset_state(self) -> None:
        """Forgets what Assign layers have stored."""
        with self._lock():
            if self._cut_off:
                self._renew()
            _core.reset_state(self._handle)

    def get_state(self, name: str) -> Array | None:
        """A copy of a state's value; None if it has none yet."""
        index = self._plan.find_state(name)
        with self._lock():
            element_type, shape = _core.describe_state_value(self._whole_handle(), index)
            if shape is None:
                return None
            array = np.empty(shape, DTYPES[element_type])
            _core.copy_state(self._handle, index, array, TYPES[array.dtype])
        return array

    def set_state(self, name: str, value: Value | None) -> None:
        """Copies a value into a state. After None, the next call starts from its initial value."""
        index = self._plan.find_state(name)
        with self._lock():
            if value is None:
                _core.forget_state(self._whole_handle(), index)
            else:
                _core.set_state(self._whole_handle(), index, *as_tensor(value))

    def trim_state(self, length: int) -> None:
        """Keeps the first `length` positions of every growing state."""
        with self._lock():
            _core.trim_state(self._whole_handle(), length)


class Network:
    """An IR network of any version, compiled for this CPU. Call it, from any number of threads.

    Args:
        xml: the path of the .xml file or of its folder, or its contents as bytes.
        weights: likewise the .bin; by default the file beside the XML.
        threads: 0 means the least of physical cores, affinity and cgroup quota.
        batch: a new size for the axis that an input's layout calls N, else axis 0.
        shapes: a new shape for the first input, or shapes by name; -1 or None is dynamic.
        pictures: preprocessing for the first input, or by name.
        expose: inner tensors or layers to return after the outputs.
        last_position: True gives the first output, [..., positions, classes], for its last position only.
        extensions: shared objects with custom layers.
        precision: "fast" multiplies in about 16 bits, for errors of about 1e-2.
        winograd: False keeps to direct convolution.
        limits: new values for limits, such as {"memory": 2**30}; past one, LimitError is raised.
        spare_weights: True accepts a .bin that goes on past the last byte that the XML names.
    """

    def __init__(
        self,
        xml: PathLike | bytes,
        weights: PathLike | bytes | None = None,
        *,
        threads: int = 0,
        batch: int | None = None,
        shapes: Shape | Mapping[str, Shape] | None = None,
        pictures: Pictures | Mapping[str, Pictures] | None = None,
        expose: Iterable[str] = (),
        last_position: bool = False,
        extensions: Iterable[PathLike] = (),
        precision: Precision = "f32",
        winograd: bool = True,
        limits: Limits | None = None,
        spare_weights: bool = False,
    ) -> None:
        source = Source(
            xml=locate(_core.find_network(os.fsencode(xml)) if isinstance(xml, str | os.PathLike) else xml),
            weights=None if weights is None else locate(weights),
            threads=threads,
            batch=batch,
            shapes=shapes,
            pictures=pictures,
            expose=tuple(expose),
            last_position=last_position,
            extensions=tuple(Path(path).absolute() for path in extensions),
            precision=precision,
            winograd=winograd,
            limits={} if limits is None else {**limits},
            spare_weights=spare_weights,
        )
        self.__setstate__(source)
        warn(self._plan.warnings)

    def __getstate__(self) -> Source:
        return self._plan.source_in_memory()

    def __setstate__(self, source: Source) -> None:
        self._plan = Plan(source)
        self._stream = self.request() if self._plan.is_stateful else None
        self._idle: deque[tuple[int, Request]] = deque()  # each with the number of its latest call
        self._calls = 0
        self._backlog = Backlog(self._plan.threads)

    def __call__(self, /, *inputs: Inputs, **named: Value) -> Outputs:
        """Takes arrays by position, by keyword or in a dict, and returns new ones. It releases the GIL."""
        if self._stream:
            return self._stream(*inputs, **named)
        return self._perform(
            [as_tensor(value) for value in self._plan.in_file_order(inputs, named)], _core.run
        )

    def _perform(self, tensors: list[Binding], run: Runner) -> Outputs:
        try:
            request = self._idle.pop()[1]
        except IndexError:
            request = self.request()
        try:
            return request._perform(tensors, run)
        finally:
            self._put_back(request)

    def submit(self, /, *inputs: Inputs, **named: Value) -> Future[Outputs]:
        """Copies the inputs, and runs the call in the background: as many at once as there are threads."""
        if self._stream:
            return self._stream.submit(*inputs, **named)
        tensors = [copied(value) for value in self._plan.in_file_order(inputs, named)]
        return self._backlog.submit(partial(self._perform, tensors))

    def profile(self, /, *inputs: Inputs, **named: Value) -> Profile:
        """Times the nodes of one call, after another to warm up. The network's own state is not touched."""
        request = self.request()
        request(*inputs, **named)
        request.reset_state()
        request.start_profiling()
        request(*inputs, **named)
        return request.stop_profiling()

    def _put_back(self, request: Request) -> None:
        self._calls += 1
        self._idle.append((self._calls, request))
        try:
            if self._calls - self._idle[0][0] > IDLE_CALLS:
                self._idle.popleft()
        except IndexError:  # other threads took them all
            pass

    def request(self) -> Request:
        """A callable like the network, with recurrent state of its own."""
        return Request(self._plan)

    def reset_state(self) -> None:
        """Forgets what Assign layers have stored in earlier calls of the network itself."""
        if self._stream:
            self._stream.reset_state()

    def get_state(self, name: str) -> Array | None:
        """A copy of a state's value; None if it has none yet."""
        return (self._stream or self.request()).get_state(name)

    def set_state(self, name: str, value: Value | None) -> None:
        """Copies a value into a state. After None, the next call starts from its initial value."""
        (self._stream or self.request()).set_state(name, value)

    def trim_state(self, length: int) -> None:
        """Keeps the first `length` positions of every growing state."""
        (self._stream or self.request()).trim_state(length)

    @property
    def states(self) -> tuple[State, ...]:
        return self._plan.states

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._plan.inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._plan.outputs

    @property
    def threads(self) -> int:
        return self._plan.threads

    @property
    def isa(self) -> str:
        """The instruction set of the kernels: portable, neon, avx2 or avx512."""
        return self._plan.isa

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port.name}: {port.dtype}{port.shape}" for port in ports)
            for ports in (self.inputs, self.outputs)
        )
        return f"<irrun.Network {inputs} -> {outputs}>"
