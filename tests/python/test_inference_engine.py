"""irrun.inference_engine."""

import queue

import irrun
import numpy as np
import pytest
import tiny
from irrun.inference_engine import IECore, IENetwork, IEPlugin, StatusCode
from irrun.openvino import Core

DIMS = "<dim>1</dim><dim>2</dim><dim>1</dim><dim>3</dim>"
ENDS = f'<input><port id="0">{DIMS}</port></input><output><port id="1">{DIMS}</port></output>'
LEGACY = f"""<net name="old" version="5" batch="1"><layers>
<layer id="0" name="data" type="Input" precision="FP16"><output><port id="0">{DIMS}</port></output></layer>
<layer id="1" name="twice" type="Power" precision="FP16"><data power="1" scale="2" shift="0"/>{ENDS}</layer>
<layer id="2" name="positive" type="ReLU" precision="FP16">{ENDS}</layer>
<layer id="3" name="clamped" type="Clamp" precision="FP16"><data min="0" max="5"/>{ENDS}</layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
<edge from-layer="1" from-port="1" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="1" to-layer="3" to-port="0"/>
</edges></net>""".encode()
X = np.float32([[[-1, 0, 1]], [[2, 3, 4]]])


@pytest.fixture
def net():
    return IECore().read_network(LEGACY, b"", init_from_buffer=True)


def test_ports_are_sorted_and_layers_are_the_files(net):
    assert (net.name, list(net.outputs)) == ("old", ["clamped", "positive"])
    assert net.inputs["data"].shape == net.input_info["data"].input_data.shape == [1, 2, 1, 3]
    layer = net.layers["twice"]
    assert (layer.type, layer.params["scale"], layer.out_data[0].shape) == ("Power", "2", [1, 2, 1, 3])
    assert (layer.parents, layer.children) == (["data"], ["positive", "clamped"])
    assert IECore().query_network(net, "CPU") == dict.fromkeys(net.layers, "CPU")


@pytest.mark.parametrize(("version", "names"), [("10", {"scores", "y"}), ("11", {"scores"})])
def test_ports_go_by_their_layers_names(tmp_path, version, names):
    graph = tiny.Graph()
    y = tiny.times(graph, "y", graph.input("x", (1,)), 2)
    graph.layers[y.layer].find("output/port").set("names", "scores")
    graph.root.set("version", version)
    path = graph.save(tmp_path / "net.xml", y)
    assert IECore().load_network(path, "CPU").infer({"x": 3}) == {"y": 6}
    assert Core().read_model(path).output().names == names


def test_an_unsupported_layer_is_not_listed_as_supported():
    net = IENetwork(LEGACY.replace(b'"ReLU"', b'"Unheard"'), b"", init_from_buffer=True)
    assert set(net.layers) - IEPlugin("CPU").get_supported_layers(net) == {"positive"}


def test_inputs_broadcast_and_last_and_outputs_are_copies(net):
    earlier = IECore().load_network(net, "CPU")
    net.batch_size = 2
    net.add_outputs("twice")
    assert (net.outputs["twice"].shape, earlier.outputs["clamped"].shape) == ([2, 2, 1, 3], [1, 2, 1, 3])
    loaded = IECore().load_network(net, "CPU")
    first = loaded.infer({"data": X})
    loaded.requests[0].input_blobs["data"].buffer[1] = 0
    assert np.array_equal(loaded.infer()["twice"], [2 * X, 0 * X])
    assert np.array_equal(first["clamped"], [np.clip(2 * X, 0, 5)] * 2)
    with pytest.raises(irrun.ArgumentError, match="'data'"):
        loaded.infer({"data": np.ones(7)})


def test_precisions_are_those_of_the_buffers(net):
    net.input_info["data"].precision, net.outputs["positive"].precision = "U8", "FP16"
    results = IECore().load_network(net, "CPU").infer({"data": 1.75})
    assert (results["positive"].dtype, results["positive"].max()) == (np.float16, 2)
    with pytest.raises(irrun.UnsupportedError, match="layout of 'data' to NHWC"):
        net.input_info["data"].layout = "NHWC"
    with pytest.raises(AttributeError, match="preprocess_info"):
        net.input_info["data"].preprocess_info  # noqa: B018


def test_a_program_for_a_stick_runs_on_the_cpu(net):
    plugin = IEPlugin(device="MYRIAD", plugin_dirs=None)
    plugin.add_cpu_extension("lib/libcpu_extension_sse4.so")
    with pytest.warns(UserWarning, match="MYRIAD"):
        loaded = plugin.load(network=net, num_requests=2)
    assert loaded.requests[1].wait(0) == StatusCode.INFER_NOT_STARTED
    assert loaded.start_async(request_id=1, inputs={"data": X}).wait(-1) == StatusCode.OK
    assert np.array_equal(loaded.requests[1].outputs["positive"], [np.maximum(2 * X, 0)])


def test_a_request_can_be_started_as_soon_as_its_callback_offers_it(net):
    loaded, free, seen = IECore().load_network(net, "CPU", num_requests=2), queue.Queue(), {}

    def finished(status, job):
        request, value = job
        seen[value] = status, request.output_blobs["positive"].buffer.max()
        free.put(request)

    for request in loaded.requests:
        free.put(request)
    for value in range(50):
        request = free.get(timeout=60)
        request.set_completion_callback(finished, (request, value))
        request.async_infer({"data": value})
    assert [request.wait() for request in loaded.requests] == [0, 0]
    assert seen == {value: (0, 2 * value) for value in range(50)}


def test_polling(tmp_path):
    loaded = IECore().load_network(tiny.counter(tmp_path), "CPU", {"limits": {"loop_trips": 2**31 - 1}})
    request = loaded.start_async(0, {"trips": 2**31 - 1})
    assert request.wait(0) == loaded.wait(timeout=1) == StatusCode.RESULT_NOT_READY
    assert loaded.get_idle_request_id() == -1
    request._request.cancel()
    assert loaded.wait() == StatusCode.OK
    assert loaded.infer({"trips": 3}) == {"loop1": 3}
