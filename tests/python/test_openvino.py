"""irrun.openvino. tests/peers/test_python_api.py compares it with OpenVINO itself."""

import subprocess
import sys
import threading
import time
import warnings
import weakref
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import irrun
import irrun.openvino as ov
import numpy as np
import pytest
import tiny
from irrun.openvino.preprocess import ColorFormat, PrePostProcessor, ResizeAlgorithm
from program import BUILD

A, B = np.full((2, 3), 5, np.float32), np.full((2, 3), 2, np.float32)
SHAPES = pytest.mark.parametrize("shape", [(2, 3), (-1, 3)])
LONG, NO_LIMIT = 2**31 - 1, {"limits": {"loop_trips": 2**31 - 1}}


def read(path):
    return ov.Core().read_model(path)


@SHAPES
def test_inputs_in_every_form(tmp_path, shape):
    compiled = ov.compile_model(tiny.sum_and_difference(tmp_path, shape))
    request = compiled.create_infer_request()
    for inputs in (
        [A, B],
        (ov.Tensor(A), B.tolist()),
        {1: B.astype("i8"), "a": A},
        {compiled.input(1): B, 0: A},
    ):
        for results in (compiled(inputs), compiled.infer_new_request(inputs), request.infer(inputs)):
            assert np.array_equal(results.to_tuple(), [A + B, A - B])
            assert results["difference"] is results[-1] is results[compiled.outputs[1]]
    assert np.array_equal(request.infer({"b": A})[0], A + A)


@SHAPES
def test_results_are_copies_and_tensors_are_views(tmp_path, shape):
    compiled = ov.compile_model(tiny.identity(tmp_path, shape, 2))
    request = compiled.create_infer_request()
    kept = [call(A)[0] for call in (compiled, compiled.infer_new_request, request.infer)]
    view = request.get_output_tensor().data
    for call in (compiled, compiled.infer_new_request, request.infer):
        call(B)
    assert np.array_equal([*kept, view], [2 * A, 2 * A, 2 * A, 2 * B])


def test_a_shared_array_is_read_by_later_runs_and_never_written(tmp_path):
    request, x = ov.compile_model(tiny.identity(tmp_path, (2, 3))).create_infer_request(), A.copy()
    request.infer(x, share_inputs=True)
    x += 1
    assert np.array_equal(request.infer()[0], A + 1)
    request.infer(B)
    assert np.array_equal(x, A + 1)


@SHAPES
def test_an_output_can_be_fed_back(tmp_path, shape):
    request = ov.compile_model(tiny.identity(tmp_path, shape, 2)).create_infer_request()
    request.infer(A)
    request.set_input_tensor(request.get_output_tensor())
    request.infer()
    assert np.array_equal(request.infer()[0], 8 * A)


def test_a_run_writes_to_the_callers_tensor(tmp_path):
    request, y = ov.compile_model(tiny.identity(tmp_path, (2, 3), 2)).create_infer_request(), np.zeros_like(A)
    request.set_output_tensor(ov.Tensor(y, shared_memory=True))
    request.infer(A)
    assert np.array_equal(y, 2 * A)


def test_wrong_inputs_are_refused_by_name(tmp_path):
    model = read(tiny.identity(tmp_path, (2, 3)))
    model.reshape([(1, 4), 3])
    request = ov.compile_model(model).create_infer_request()
    for wrong in (np.ones((5, 3)), np.ones(3), ov.Tensor(A.astype("f8")), {"z": A}, A.astype(complex), None):
        with pytest.raises(RuntimeError, match="'x'"):
            request.infer(wrong)
    assert np.array_equal(request.infer(A)[0], A)


def test_threads_share_a_compiled_model(tmp_path):
    compiled, arrays = ov.compile_model(tiny.identity(tmp_path, (-1,), 2)), [np.arange(n) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for call in (compiled, compiled.infer_new_request):
            assert [y[0].tolist() for y in pool.map(call, arrays)] == [(2 * x).tolist() for x in arrays]


def test_dropped_models_are_freed_at_once(tmp_path):
    model = read(tiny.identity(tmp_path, (1,)))
    model.reshape([2])
    compiled = ov.compile_model(model)
    assert compiled([1, 2])[0].tolist() == compiled.infer_new_request([1, 2])[0].tolist()
    references = [weakref.ref(model), weakref.ref(compiled)]
    del model
    assert compiled.input().node.get_type_name() == "Parameter"
    del compiled
    assert [reference() for reference in references] == [None, None]


def test_state(tmp_path):
    compiled = ov.compile_model(tiny.accumulator(tmp_path))
    assert [compiled([1])[0][0] for _ in range(3)] == [1, 2, 3]
    assert [compiled.infer_new_request([1])[0][0] for _ in range(2)] == [1, 1]
    (state,) = compiled.query_state()
    assert (state.name, state.state.data) == ("total", 3)
    state.state = ov.Tensor(np.float32([10]))
    assert compiled([1])[0] == 11
    state.reset()
    assert compiled([1])[0] == 1


def test_a_started_request_is_busy_and_can_be_cancelled(tmp_path):
    request = ov.compile_model(tiny.counter(tmp_path), "CPU", NO_LIMIT).create_infer_request()
    assert not request.wait_for(0)
    request.start_async([LONG, [0]])
    assert not request.wait_for(1)
    for call in (request.infer, request.start_async, request.get_output_tensor, request.reset_state):
        with pytest.raises(RuntimeError, match="busy"):
            call()
    request.cancel()
    with pytest.raises(irrun.CancelledError):
        request.wait()
    assert request.infer([3, [1]])[0] == 4


def test_a_callback_starts_its_request_again(tmp_path):
    request, totals = ov.compile_model(tiny.accumulator(tmp_path)).create_infer_request(), []

    def again(seen):
        seen.append(request.results[0][0])
        if len(seen) < 4:
            request.start_async()

    request.set_callback(again, totals)
    request.start_async([2])
    assert request.wait_for(-1)
    assert totals == [2, 4, 6, 8]


@pytest.mark.parametrize("hint", ["LATENCY", "THROUGHPUT"])
def test_a_queue_calls_back_one_at_a_time(tmp_path, hint):
    config = {"PERFORMANCE_HINT": hint, "INFERENCE_NUM_THREADS": "3"}
    compiled, inside, seen = ov.compile_model(tiny.counter(tmp_path), "CPU", config), threading.Lock(), []
    assert len(ov.AsyncInferQueue(compiled)) == (1 if hint == "LATENCY" else 3)

    def note(request, trips):
        assert inside.acquire(blocking=False)
        time.sleep(0.001)
        seen.append((trips, request.results[0][0]))
        inside.release()

    queue, jobs = ov.AsyncInferQueue(compiled, 3), [20000, 1, 2, 10000, 3, 4, 5]
    queue.set_callback(note)
    for trips in jobs:
        queue.start_async([trips, [0]], trips)
    queue.wait_all()
    order = list if hint == "LATENCY" else sorted
    assert order(seen) == order(zip(jobs, jobs, strict=True))


def test_a_queue_raises_failures_and_goes_on(tmp_path):
    queue = ov.AsyncInferQueue(ov.compile_model(tiny.identity(tmp_path, (2, 3))), 1)
    queue.set_callback(lambda request, divisor: 1 / divisor)
    with pytest.raises(RuntimeError, match="'x'"):
        queue.start_async(np.ones(7))
    queue.start_async(A, 0)
    with pytest.raises(ZeroDivisionError):
        queue.wait_all()
    queue.start_async(B, 1)
    queue.wait_all()
    assert np.array_equal(queue[0].results[0], B)


@pytest.mark.parametrize(("trips", "ending", "printed"), [(90000, "", "90000\n"), (LONG, "1 / 0", "")])
def test_an_exit_awaits_runs_unless_the_program_failed(tmp_path, trips, ending, printed):
    script = f"""
import irrun.openvino as ov
queue = ov.AsyncInferQueue(ov.compile_model({str(tiny.counter(tmp_path))!r}, "CPU", {NO_LIMIT}))
queue.set_callback(lambda request, _: print(int(request.results[0][0])))
queue.start_async([{trips}, [0]])
del queue
{ending}"""
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=BUILD / "python", capture_output=True, text=True, timeout=60
    )
    assert (ended.returncode, ended.stdout) == (bool(ending), printed)


def test_reshape(tmp_path):
    model = read(tiny.convolutions(tmp_path))
    earlier = ov.compile_model(model)
    model.reshape([-1, 16, (8, 32), 10])
    assert str(model.input().partial_shape) == str(model.output().partial_shape) == "[?,16,8..32,10]"
    with pytest.raises(RuntimeError, match="convolution"):
        model.reshape([1, 5, 8, 8])
    assert ov.compile_model(model)(np.ones((2, 16, 9, 10)))[0].shape == (2, 16, 9, 10)
    assert earlier.input().shape == earlier(np.ones((1, 16, 24, 24)))[0].shape


def test_batch_by_layout(tmp_path):
    model = read(tiny.with_layout(tmp_path, (3, 1), "[C,N]"))
    ov.set_batch(model, 4)
    assert (ov.get_batch(model), model.output().shape) == (4, [3, 4])


def test_layers_and_further_outputs(tmp_path):
    model = read(tiny.colour_classifier(tmp_path))
    kinds = [op.get_type_name() for op in model.get_ordered_ops() if op.get_type_name() != "Constant"]
    assert kinds == ["Parameter", "ReduceMean", "Multiply", "Softmax", "Result"]
    (means,) = (op for op in model.get_ops() if op.get_friendly_name() == "means")
    assert means.get_attributes() == {"keep_dims": False}
    (port,) = model.add_outputs(means.output(0))
    assert ov.compile_model(model)(np.full((1, 3, 8, 8), 7))[port].tolist() == [[7, 7, 7]]


def test_rt_info_from_bytes(tmp_path):
    graph = tiny.Graph()
    graph.root.append(
        ET.fromstring('<rt_info><model_info><labels value="a b"/><pad value="114"/></model_info></rt_info>')
    )
    path = graph.save(tmp_path / "net.xml", tiny.times(graph, "y", graph.input("x", (1,)), 3))
    model = ov.Core().read_model(path.read_bytes(), ov.Tensor(np.fromfile(path.with_suffix(".bin"), "u1")))
    assert model.get_rt_info(["model_info", "pad"]).astype(int) == 114
    assert model.get_rt_info()["model_info"]["labels"].value == "a b"
    with pytest.raises(RuntimeError, match="Path to runtime attribute is incorrect"):
        model.get_rt_info(["model_info", "mean"])
    compiled = ov.compile_model(model)
    del model
    assert compiled([2])[0] == 6


def test_steps_run_in_the_order_of_the_calls(tmp_path):
    model = read(tiny.identity(tmp_path, (1, 3, 2, 2)))
    earlier, steps = ov.compile_model(model), PrePostProcessor(model)
    tensor = steps.input().tensor().set_element_type(ov.Type.u8).set_color_format(ColorFormat.BGR)
    tensor.set_spatial_dynamic_shape()
    steps.input().model().set_layout("NCHW")
    chain = steps.input().preprocess().resize(ResizeAlgorithm.RESIZE_LINEAR).convert_color(ColorFormat.RGB)
    chain.convert_element_type().scale(2).mean([1, 2, 3])
    steps.output().model().set_layout("NCHW")
    steps.output().tensor().set_layout("NHWC").set_element_type(ov.Type.f64)
    assert steps.build() is model
    assert (str(model.input().partial_shape), model.output().shape) == ("[1,?,?,3]", [1, 2, 2, 3])
    x = np.random.default_rng(0).integers(0, 256, (1, 4, 4, 3), np.uint8)
    (y,) = ov.compile_model(model)(x).values()
    assert y.dtype == np.float64
    assert np.array_equal(y, x.reshape(1, 2, 2, 2, 2, 3).mean((2, 4)).round()[..., ::-1] / 2 - [1, 2, 3])
    assert earlier(np.ones((1, 3, 2, 2)))[0].dtype == np.float32


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda info: info.tensor().set_shape([1, 3, 9, 9]), r"give the shape \[1,3,9,9\]"),
        (lambda info: info.preprocess().mean([1, 2]), "2 values for 3 channels"),
        (lambda info: info.preprocess().convert_element_type(ov.Type.u8).scale(2), "takes floats"),
        (lambda info: info.preprocess().convert_color(ColorFormat.RGB), "set_color_format"),
    ],
)
def test_a_failed_build_changes_nothing(tmp_path, mistake, message):
    model = read(tiny.with_layout(tmp_path, (1, 3, 2, 2), "[N,C,H,W]"))
    steps = PrePostProcessor(model)
    mistake(steps.input())
    with pytest.raises(RuntimeError, match=f"input 'x': .*{message}"):
        steps.build()
    assert ov.compile_model(model)(np.ones((1, 3, 2, 2)))[0].sum() == 12


def test_properties_and_devices(tmp_path):
    core, path, hint = ov.Core(), tiny.identity(tmp_path, (1,)), ov.properties.hint
    core.set_property("CPU", {ov.properties.inference_num_threads: "3", "ENABLE_CPU_PINNING": "NO"})
    core.set_property(hint.performance_mode(hint.PerformanceMode.THROUGHPUT))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for device in (None, "AUTO", "MULTI:GPU,CPU", "GPU.1", "GPU.1"):
            compiled = core.compile_model(path, device, {hint.num_requests(): 2})
    assert [(warning.filename, "GPU.1" in str(warning.message)) for warning in caught] == [(__file__, True)]
    assert compiled.get_property("INFERENCE_NUM_THREADS") == 3
    assert compiled.get_property(ov.properties.optimal_number_of_infer_requests) == 2
    assert compiled.get_property(hint.inference_precision) is ov.Type.f32
    with pytest.raises(RuntimeError, match="CUDA"):
        core.compile_model(path, "CUDA")
    with pytest.raises(RuntimeError, match="'many' is no value for the property NUM_STREAMS"):
        core.compile_model(path, "CPU", {"NUM_STREAMS": "many"})


def test_spare_weights_need_asking_for(tmp_path):
    path = tiny.identity(tmp_path, (1,), 3)
    weights = path.with_suffix(".bin").read_bytes() + bytes(4096)
    with pytest.raises(RuntimeError, match="spare_weights"):
        ov.Core().read_model(path, weights)
    assert ov.compile_model(ov.Core().read_model(path, weights, {"spare_weights": True}))([2])[0] == 6


def test_profiling_info(tmp_path):
    request = ov.compile_model(
        tiny.convolutions(tmp_path), "CPU", {"PERF_COUNT": "YES"}
    ).create_infer_request()
    request.infer()
    (info,) = (info for info in request.profiling_info if info.node_type == "Convolution")
    assert 0 < 1000 * info.real_time.total_seconds() <= request.latency + 0.001


def test_what_is_left_out_is_named(tmp_path):
    model = read(tiny.identity(tmp_path, (1,)))
    info = PrePostProcessor(model).input()
    for name, call in {
        "openvino.opset13.relu": lambda: ov.opset13.relu,
        "openvino.convert_model": lambda: ov.convert_model,
        "PreProcessSteps.custom": lambda: info.preprocess().custom,
        "NV12_TWO_PLANES": lambda: info.tensor().set_color_format(ColorFormat.NV12_TWO_PLANES),
        "CompiledModel.export_model": lambda: ov.compile_model(model).export_model,
        "Building a Model": lambda: ov.Model([], []),
        "DYN_BATCH_ENABLED": lambda: ov.compile_model(model, "CPU", {"DYN_BATCH_ENABLED": "YES"}),
    }.items():
        with pytest.raises(irrun.UnsupportedError, match=name):
            call()


def test_the_same_names_under_runtime():
    from irrun.openvino.runtime import Core
    from irrun.openvino.runtime.utils.types import get_dtype

    assert Core is ov.runtime.Core is ov.Core
    assert get_dtype(ov.Type.f16) == np.float16
