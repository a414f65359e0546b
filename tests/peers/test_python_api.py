"""The same Python programs on OpenVINO and on irrun.openvino."""

import irrun.openvino as ours
import numpy as np
import openvino as theirs
import openvino.opset13 as ops
import pytest


def saved(folder, shape, dtype=np.float32):
    x = ops.parameter(shape, dtype, name="x")
    y = ops.add(x, x)
    y.output(0).set_names({"y", "twice"})
    theirs.save_model(theirs.Model([y], [x]), folder / "net.xml", compress_to_fp16=False)
    return folder / "net.xml"


def described(ov, model):
    return [
        (
            port.names,
            str(port.partial_shape),
            port.element_type.get_type_name(),
            str(ov.layout_helpers.get_layout(port)),
        )
        for port in model.inputs + model.outputs
    ]


def pictures(ov, info, dtype="u8", model_layout="NCHW"):
    info.tensor().set_layout(ov.Layout("NHWC")).set_element_type(getattr(ov.Type, dtype))
    info.model().set_layout(ov.Layout(model_layout))
    return info.tensor(), info.preprocess()


def resizing(algorithm, dtype, size):
    def steps(ov, ppp):
        tensor, chain = pictures(ov, ppp.input(), dtype)
        tensor.set_spatial_static_shape(*size)
        chain.resize(getattr(ov.preprocess.ResizeAlgorithm, f"RESIZE_{algorithm}"))

    steps.__name__ = f"{algorithm}-{dtype}-{size[0]}"
    return steps, (1, 3, 8, 12), 2 * (dtype == "u8")  # a level, doubled by the network


def colours(source, target):
    def steps(ov, ppp):
        tensor, chain = pictures(ov, ppp.input(), "f32")
        tensor.set_color_format(getattr(ov.preprocess.ColorFormat, source))
        chain.convert_color(getattr(ov.preprocess.ColorFormat, target))

    steps.__name__ = f"{source}-{target}"
    return steps, (2, 1 if target == "GRAY" else 3, 4, 5), 0


def normalising(ov, ppp):
    chain = pictures(ov, ppp.input())[1].convert_element_type(ov.Type.f32).reverse_channels()
    chain.scale(255.0).mean([0.1, 0.2, 0.3]).convert_layout(ov.Layout("NCHW")).scale([1.0, 2.0, 4.0])


def any_size_for_channels_last(ov, ppp):
    tensor, chain = pictures(ov, ppp.input(), "u8", "NHWC")
    tensor.set_spatial_dynamic_shape()
    chain.convert_element_type().resize(ov.preprocess.ResizeAlgorithm.RESIZE_LINEAR)


def resize_to_a_given_size(ov, ppp):
    tensor, chain = pictures(ov, ppp.input(), "f32")
    tensor.set_shape([1, 9, 7, 3])
    chain.resize(ov.preprocess.ResizeAlgorithm.RESIZE_LINEAR, 4, 6)


def only_the_tensors_layout(ov, ppp):
    ppp.input().tensor().set_layout(ov.Layout("NHWC"))


def layout_by_a_step(ov, ppp):
    ppp.input().tensor().set_layout(ov.Layout("NHWC"))
    ppp.input().preprocess().convert_layout(ov.Layout("NCHW"))


def layout_by_order(ov, ppp):
    ppp.input().preprocess().convert_layout([0, 3, 1, 2])


def without_a_batch(ov, ppp):
    ppp.input().tensor().set_layout(ov.Layout("HWC"))
    ppp.input().model().set_layout(ov.Layout("NCHW"))


def partial_layouts(ov, ppp):
    ppp.input().tensor().set_layout(ov.Layout("N??C"))
    ppp.input().model().set_layout(ov.Layout("NC??"))
    ppp.input().preprocess().mean([1.0, 2.0, 3.0])


def a_dynamic_batch(ov, ppp):
    pictures(ov, ppp.input())[0].set_shape([-1, 4, 5, 3])


def from_an_example(ov, ppp):
    pictures(ov, ppp.input())[0].set_from(ov.Tensor(np.zeros((1, 4, 5, 3), np.float16)))


def a_changed_output(ov, ppp):
    ppp.output("y").model().set_layout(ov.Layout("NCHW"))
    ppp.output("y").tensor().set_layout(ov.Layout("NHWC")).set_element_type(ov.Type.i32)


def a_half_output(ov, ppp):
    ppp.output().postprocess().convert_layout([0, 2, 3, 1]).convert_element_type(ov.Type.f16)


ALGORITHMS = ["LINEAR", "CUBIC", "NEAREST", "BILINEAR_PILLOW", "BICUBIC_PILLOW"]
PLAIN = [
    normalising,
    only_the_tensors_layout,
    layout_by_a_step,
    layout_by_order,
    without_a_batch,
    partial_layouts,
]
PLAIN += [a_dynamic_batch, from_an_example, a_changed_output, a_half_output]
CASES = [
    *(
        resizing(name, dtype, size)
        for name in ALGORITHMS
        for dtype in ("u8", "f32")
        for size in ((5, 7), (21, 31))
    ),
    *(colours(*pair.split()) for pair in ("BGR RGB", "RGBX BGR", "BGRX BGR", "BGR GRAY", "RGB GRAY")),
    *((steps, (1, 3, 4, 5), 0) for steps in PLAIN),
    (any_size_for_channels_last, (1, 6, 4, 3), 0),
    (resize_to_a_given_size, (1, 3, -1, -1), 0),
]


@pytest.mark.parametrize(("steps", "shape", "slack"), CASES, ids=[case[0].__name__ for case in CASES])
def test_processing(tmp_path, steps, shape, slack):
    path, ports, results = saved(tmp_path, shape), [], []
    for ov in (theirs, ours):
        ppp = ov.preprocess.PrePostProcessor(ov.Core().read_model(path))
        steps(ov, ppp)
        model = ppp.build()
        sizes = [size.get_length() if size.is_static else 7 for size in model.input().partial_shape]
        x = np.random.default_rng(0).integers(0, 256, sizes)
        ports.append(described(ov, model))
        results.append(ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)["twice"])
    assert ports[1] == ports[0]
    np.testing.assert_allclose(results[1], results[0], rtol=0, atol=slack + 2e-3, strict=True)


VALUES = """
str(ov.PartialShape([1, -1, ov.Dimension(2, 8), ov.Dimension(3, -1), ov.Dimension(0, 5)]))
str(ov.PartialShape("[1..4,3,?,?]").get_min_shape())
str(ov.PartialShape.dynamic()), ov.PartialShape.dynamic().rank.is_dynamic
ov.PartialShape([1, 2]) == [1, 2], ov.Shape([1, 2]) == (1, 2), ov.PartialShape([1, -1])[1] == -1
list(ov.Shape([1, 2, 3])[1:]), len(ov.PartialShape([1, -1])), repr(ov.Shape([4])), repr(ov.PartialShape([-1]))
ov.Dimension(2, 8).min_length, ov.Dimension(2, 8).max_length, ov.Dimension().max_length
ov.Layout("N...C").get_index_by_name("C"), str(ov.Layout("nchw")), ov.Layout("NC") == ov.Layout("[n,c]")
ov.layout_helpers.height_idx(ov.Layout("NHWC")), ov.layout_helpers.has_batch(ov.Layout("HWC"))
[(repr(t), t.get_type_name(), t.size, t.bitwidth, t.is_real()) for t in (ov.Type.f16, ov.Type.u8)]
repr(ov.Type.boolean), ov.Type(np.float32) == ov.Type.f32, ov.Type.i32.to_dtype()
(t := ov.Tensor(ov.Type.i16, [2, 3])).size, t.byte_size, list(t.strides), t.data.dtype, repr(t)
ov.Tensor(np.arange(6).reshape(2, 3).T).data.tolist()
ov.properties.hint.performance_mode(), ov.properties.streams.num()
str(ov.properties.hint.PerformanceMode.LATENCY)
"""


@pytest.mark.parametrize("expression", VALUES.strip().splitlines())
def test_values(expression):
    assert eval(expression, {"ov": ours, "np": np}) == eval(expression, {"ov": theirs, "np": np})


INPUTS = [[1, 2, 3], [np.ones(3)], (np.arange(3),), {0: [4, 5, 6]}, np.float64([1.5, 2.5, -3.5])]


@pytest.mark.parametrize("inputs", INPUTS, ids=repr)
def test_inputs(tmp_path, inputs):
    path = saved(tmp_path, (3,), np.int64)
    expected, actual = (
        ov.compile_model(path, "CPU").create_infer_request().infer(inputs)[0] for ov in (theirs, ours)
    )
    np.testing.assert_array_equal(actual, expected, strict=True)
