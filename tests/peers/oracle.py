"""OpenVINO's results, from this process or from one that may crash without ending the tests."""

import multiprocessing
import sys
from functools import cache

# As in conftest.py, which the second process does not load.
sys.modules["openvino_telemetry"] = None

import numpy as np  # noqa: E402
import openvino as ov  # noqa: E402

CONFIG = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "EXECUTION_MODE_HINT": "ACCURACY"}
HANG_SECONDS = 60


class NoResult(Exception):
    """OpenVINO refused a case, crashed on it or hung."""


@cache
def _core():
    return ov.Core()


def results(model, inputs, oracle, runs=1):
    """The outputs of the CPU plugin ("cpu") or of the reference loops ("evaluate")."""
    tensors = [ov.Tensor(np.array(array, order="C")) for array in inputs]
    if oracle == "evaluate":
        outputs = [ov.Tensor(port.element_type, [0]) for port in model.outputs]
        if not model.evaluate(outputs, tensors):
            raise NoResult("there is no reference loop")
        return [output.data.copy() for output in outputs]
    request = _core().compile_model(model, "CPU", CONFIG).create_infer_request()
    for _ in range(runs):
        request.infer(tensors)
    return [tensor.data.copy() for tensor in request.output_tensors]


def _serve(connection):
    while True:
        xml, *arguments = connection.recv()
        try:
            connection.send(results(_core().read_model(xml), *arguments))
        except (RuntimeError, MemoryError, ValueError, NoResult) as error:
            connection.send(NoResult(str(error)))


class Apart:
    """Gives `results` of an IR file from a second process, which is started again when it dies."""

    def __init__(self):
        self._process = None

    def results(self, xml, inputs, oracle, runs=1):
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
            self._process.start()
            theirs.close()
        try:
            self._connection.send((xml, inputs, oracle, runs))
            if not self._connection.poll(HANG_SECONDS):
                raise TimeoutError
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise NoResult("it crashed or hung") from error
        if isinstance(answer, NoResult):
            raise answer
        return answer

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None
