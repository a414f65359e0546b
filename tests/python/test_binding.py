"""The Python package."""

import copy
import multiprocessing
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import irrun
import numpy as np
import pytest
import tiny

X = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5)
A, B = np.full((2, 3), 5.0), np.full((2, 3), 2.0)


def test_ports(tmp_path):
    net = irrun.Network(tiny.identity(tmp_path, (-1, 3)), threads=3)
    assert net.inputs == (irrun.Port("x", np.dtype(np.float32), (-1, 3)),)
    assert [port.name for port in net.outputs] == ["y"]
    assert net.threads == 3
    assert "x: float32(-1, 3) -> y" in repr(net)


def test_by_position_and_by_name(tmp_path):
    net = irrun.Network(str(tiny.sum_and_difference(tmp_path)))
    for outputs in (net(A, B), net(b=B, a=A), net({"b": B, "a": A}), net(B, a=A), net(A.tolist(), {"b": B})):
        assert isinstance(outputs, list)
        assert np.array_equal(outputs, [A + B, A - B])
        assert outputs["difference"] is outputs[1]


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(X),
        np.ascontiguousarray(X.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2),
        X[:, ::-1],
        X.repeat(2, axis=3)[..., ::2],
        np.broadcast_to(np.float32(7), X.shape),
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape),
        *(X.astype(dtype) for dtype in (">f4", "f2", "f8", "u1", "i8", "q", "?")),
    ],
)
@pytest.mark.parametrize("shape", [X.shape, (-1, 3, -1, -1)])
def test_any_array(tmp_path, x, shape):
    (y,) = irrun.Network(tiny.identity(tmp_path, shape, 2))(x)
    assert y.dtype == np.float32
    assert np.array_equal(y, 2 * x.astype(np.float32))


@pytest.mark.parametrize("x", [np.int64(2**62 + 1), np.zeros((0, 2), np.int64)])
def test_scalars_and_empty_arrays(tmp_path, x):
    (y,) = irrun.Network(tiny.passthrough(tmp_path, x.shape, "i64"))(x)
    assert (y.shape, y.dtype, y.tolist()) == (x.shape, x.dtype, x.tolist())


@pytest.mark.parametrize(
    "x", [np.ones((1, 3, 300, 300), "f4"), np.ones((1, 300, 300, 3), "f4").transpose(0, 3, 1, 2)]
)
def test_dense_inputs_are_not_copied(tmp_path, x):
    net = irrun.Network(tiny.colour_classifier(tmp_path), shapes=x.shape)
    tracemalloc.start()
    net(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@pytest.mark.parametrize("shape", [(2, 3), (None, 3)])
def test_results_outlive_later_calls_and_the_network(tmp_path, shape):
    net = irrun.Network(tiny.identity(tmp_path, (1, 3)), shapes={"x": shape})
    first, second = net(A), net(B)
    del net
    assert np.array_equal(first + second, [A, B])


def test_many_threads_get_their_own_results(tmp_path):
    net = irrun.Network(tiny.convolutions(tmp_path), threads=2, shapes=(1, 16, -1, -1))
    inputs = [np.random.default_rng(seed).normal(size=(1, 16, 8 + seed % 3, 9)) for seed in range(64)]
    expected = [net(x)[0] for x in inputs]
    for callable_ in (net, net.request()):
        with ThreadPoolExecutor(8) as pool:
            assert all(
                np.array_equal(y, got[0])
                for y, got in zip(expected, pool.map(callable_, inputs), strict=True)
            )


def test_a_run_releases_the_gil(tmp_path):
    net, x = irrun.Network(tiny.convolutions(tmp_path), threads=1), np.zeros((1, 16, 24, 24), np.float32)
    net(x)
    main_has_run, calls = [], []

    def keep_calling():
        while not main_has_run and len(calls) < 20_000:
            calls.append(net(x)[0].size)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so a thread loses the GIL only by releasing it
    try:
        thread = threading.Thread(target=keep_calling)
        thread.start()
        main_has_run.append(True)
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(calls) < 20_000


def test_a_pickle_needs_no_files(tmp_path):
    path = tiny.identity(tmp_path, (1, 3), 2)
    pickled = pickle.dumps(irrun.Network(path, threads=3, batch=2))
    path.unlink(), path.with_suffix(".bin").unlink()
    net = copy.deepcopy(pickle.loads(pickled))
    assert net.threads == 3
    assert np.array_equal(pickle.loads(pickle.dumps(net(A)))["y"], 2 * A)


def test_pictures_and_inner_tensors(tmp_path):
    pictures = irrun.Pictures(reverse_channels=True, mean=(1, 2, 3), scale=2)
    net = irrun.Network(tiny.colour_classifier(tmp_path), pictures=pictures, expose=["means"])
    assert net.inputs == (irrun.Port("picture", np.dtype(np.uint8), (1, -1, -1, 3)),)
    for size in ((5, 30), (64, 9)):
        np.testing.assert_allclose(
            net(np.full((1, *size, 3), [103, 52, 21], np.uint8))["means"], [[10, 25, 50]], 1e-6
        )


def test_pictures_of_16_bits(tmp_path):
    net = irrun.Network(tiny.colour_classifier(tmp_path), pictures=irrun.Pictures(bits=16), expose=["means"])
    picture = np.full((1, 5, 6, 3), [300, 4000, 65535], np.uint16)
    np.testing.assert_allclose(net(picture)["means"], [[300, 4000, 65535]], 1e-6)


def test_each_request_has_its_own_state(tmp_path):
    net = irrun.Network(tiny.accumulator(tmp_path))
    other = net.request()
    assert [run([value])[0].item() for run, value in ((net, 1), (other, 10), (net, 2), (other, 20))] == [
        1,
        10,
        3,
        30,
    ]
    net.reset_state()
    assert (net([4])[0].item(), other([0])[0].item()) == (4, 30)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net(A), "'a', 'b'"),
        (lambda net: net(A, B, a=A), "'a', 'b'"),
        (lambda net: net({"a": A}, a=A), "once"),
        (lambda net: net(A, c=B), "no input is named 'c'"),
        (lambda net: net(A, B.T), r"\[3,2\]"),
        (lambda net: net(A, np.ones((1,) * 9)), "9 axes"),
        (lambda net: net(A, B * 1j), "complex"),
        (lambda net: net(A, B)["product"], "'sum', 'difference'"),
    ],
)
def test_a_wrong_call_raises_and_leaves_the_network_usable(tmp_path, call, message):
    net = irrun.Network(tiny.sum_and_difference(tmp_path))
    with pytest.raises(irrun.ArgumentError, match=message):
        call(net)
    assert np.array_equal(net(A, B)[0], A + B)


def test_errors_of_loading(tmp_path):
    graph = tiny.Graph()
    unsupported = graph.save(tmp_path / "odd.xml", graph.layer("Frob", "f", graph.input("x", (1,))))
    vector, classifier = tiny.identity(tmp_path, (1, 3)).read_bytes(), tiny.colour_classifier(tmp_path)
    for error, message, arguments, options in [
        (OSError, "absent.xml", [tmp_path / "absent.xml"], {}),
        (irrun.Error, "XML", [b"<net"], {}),
        (irrun.UnsupportedError, "Frob", [unsupported], {}),
        (ValueError, "both", [classifier, b""], {}),
        (ValueError, "1 or 3 channels", [vector, bytes(4)], {"pictures": irrun.Pictures()}),
        (ValueError, "not zero", [classifier], {"pictures": irrun.Pictures(scale=0)}),
        (ValueError, "fixed size", [classifier], {"pictures": irrun.Pictures(), "shapes": (1, 3, -1, -1)}),
        (irrun.Error, "absent.so", [classifier], {"extensions": [tmp_path / "absent.so"]}),
    ]:
        with pytest.raises(error, match=message):
            irrun.Network(*arguments, **options)


def test_spare_weights_have_to_be_meant(tmp_path):
    path = tiny.identity(tmp_path, (2, 3), 2)
    weights = np.float32([2, 0, 0, 0, 0]).tobytes()
    path.with_suffix(".bin").write_bytes(weights)
    for files in ([path], [path.read_bytes(), weights]):
        with pytest.raises(irrun.Error, match=r"has 20 bytes .* needs 4, .* another .*spare_weights=True"):
            irrun.Network(*files)
        net = irrun.Network(*files, spare_weights=True)
        assert np.array_equal(pickle.loads(pickle.dumps(net))(A)[0], 2 * A)


def test_a_pickle_of_the_first_release_opens(tmp_path):
    """It does not say whether spare weights are meant, and they were accepted."""
    path = tiny.identity(tmp_path, (2, 3), 2)
    net = irrun.Network(path.read_bytes(), np.float32([2, 0, 0, 0, 0]).tobytes(), spare_weights=True)
    del vars(net.__getstate__())["spare_weights"]
    pickled = pickle.dumps(net)
    assert b"spare_weights" not in pickled
    assert np.array_equal(pickle.loads(pickled)(A)[0], 2 * A)


def test_a_forked_child_runs_the_parent_s_network(tmp_path):
    net = irrun.Network(tiny.convolutions(tmp_path), threads=2, shapes=(1, 16, -1, -1))
    seen, new = (np.random.default_rng(0).normal(size=(1, 16, size, 64)) for size in (64, 80))
    before = net(seen)[0]
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put([net(seen)[0], net(new)[0]]), daemon=True)
    child.start()
    from_seen, from_new = results.get(timeout=60)
    child.join(60)
    assert child.exitcode == 0
    assert np.array_equal(from_seen, before)
    assert np.array_equal(from_new, net(new)[0])


@pytest.mark.parametrize("shape", [(2, 3), (-1, 3)])
@pytest.mark.parametrize("step", ["set_input", "run"])
@pytest.mark.parametrize("own_request", [False, True])
def test_ctrl_c_inside_a_call_leaves_the_network_usable(tmp_path, monkeypatch, shape, step, own_request):
    net = irrun.Network(tiny.sum_and_difference(tmp_path, shape))
    call = net.request() if own_request else net
    real_step = getattr(irrun._core, step)

    def step_then_ctrl_c(*arguments):
        real_step(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(irrun._core, step, step_then_ctrl_c)
        call(B + 1, A + 1)
    assert np.array_equal(call(A, B), [A + B, A - B])


def test_misaligned_weights_stay_in_their_file(tmp_path):
    graph = tiny.Graph()
    tables = np.arange(2 * 400_000, dtype=np.float32).reshape(2, -1, 4)
    index, found = graph.input("index", (2,), "i64"), []
    for table in tables:
        graph.constant(np.array(True))
        inputs = graph.constant(table), index, graph.constant(np.array(0))
        found.append(graph.layer("Gather", f"rows{len(found)}", *inputs, result=((2, 4), "f32")))
    net = irrun.Network(graph.save(tmp_path / "net.xml", *found))
    assert np.array_equal(list(net([0, 99_999])), tables[:, [0, 99_999]])
    (tmp_path / "net.bin").write_bytes(b"")
    assert np.array_equal(list(net([99_999, 0])), tables[:, [99_999, 0]])
    with pytest.raises(irrun.FileError, match="has changed"):
        net([50_000, 0])
