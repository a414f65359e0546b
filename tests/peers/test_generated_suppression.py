"""Generated cases of non-maximum suppression."""

import numpy as np
import onnx
import onnxruntime
from boxes import boxes, constantly, generator, scores, whole_boxes
from generated import generated
from harness import case, const, given

# An overlap that equals the threshold suppresses a box in OpenVINO, but not in its specification, ONNX,
# TensorFlow or PaddlePaddle. No overlap of drawn boxes equals one of these.
CLEAR_THRESHOLDS = (0.013, 0.213, 0.457, 0.811)


def nothing_kept(index, tables, counts):
    """Empty tables, of these widths and types, and counts of 0. At a limit of 0, OpenVINO's are junk."""
    index = {"i32": "i4", "i64": "i8"}[index]
    return constantly(
        [*(np.zeros((0, width), dtype or index) for width, dtype in tables), np.zeros(counts, index)]
    )


def drawn_boxes(draw, *shape, scale=1.0):
    return whole_boxes(draw, *shape) if draw.chance(0.3) else boxes(draw, *shape, scale=scale)


def suppression(draw, operator, corners, threshold, *sigma, **keywords):
    images, count, _ = corners.shape
    if draw.chance(0.2):
        corners = np.where(
            generator(draw).random((images, count, 1)) < 0.5, corners, corners[..., [2, 1, 0, 3]]
        )
    # Soft suppression would raise a negative score, which neither OpenVINO nor TensorFlow is prepared for.
    lowest = 0 if sigma else draw.pick(0, -1)
    return case(
        operator,
        # OpenVINO refuses boxes whose last axis is dynamic.
        const(given(corners)) if draw.chance(0.1) else given(corners),
        given(scores(draw, images, draw.randint(1, 3), count, low=lowest)),
        draw.setting(draw.pick(0, 1, 3, 100, 100, 2**31 - 1), "i8"),
        draw.setting(threshold, "f4"),
        draw.setting(draw.pick(0, 0, 0.4, -0.5, -np.inf, 2), "f4"),
        *sigma,
        **keywords,
    )


@generated(*(f"NonMaxSuppression-{opset}" for opset in (1, 3, 4, 5, 9)))
def test_non_max_suppression(draw, operator):
    opset, index = int(operator[-1]), draw.pick("i32", "i64")
    sigma = [draw.setting(draw.pick(0, 0.1, 0.5), "f4")] * (opset >= 5 and draw.chance())
    one = suppression(
        draw,
        operator,
        # OpenVINO's soft suppression gives empty boxes infinite scores. In TensorFlow they overlap nothing.
        (boxes if sigma else drawn_boxes)(draw, draw.randint(1, 3), draw.randint(1, 30)),
        draw.choice(CLEAR_THRESHOLDS),
        *sigma,
        box_encoding=draw.pick("corner", "center"),
        sort_result_descending=draw.chance(),
        **({"output_type": index} if opset > 1 else {}),
    )
    if opset >= 5 and one.operands[2].values == 0:
        one.oracle = nothing_kept(index, [(3, None), (3, "f4")], 1)
    return one


def as_onnx_suppresses(*arrays):
    inputs = dict(
        zip(["boxes", "scores", "most", "overlap", "least"], map(np.atleast_1d, arrays), strict=True)
    )
    make = onnx.helper
    graph = make.make_graph(
        [make.make_node("NonMaxSuppression", list(inputs), ["kept"])],
        "suppression",
        [],
        [make.make_tensor_value_info("kept", onnx.TensorProto.INT64, None)],
        [onnx.numpy_helper.from_array(array, name) for name, array in inputs.items()],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 11)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {})


@generated()
def test_overlap_at_the_threshold(draw):
    corners = whole_boxes(draw, draw.randint(1, 2), draw.randint(1, 30), size=3)
    threshold = draw.pick(0, 0.25, 0.5, 1)
    attributes = {"box_encoding": "corner", "sort_result_descending": False}
    return suppression(
        draw, "NonMaxSuppression-4", corners, threshold, **attributes, oracle=as_onnx_suppresses
    )


def in_order(outputs):
    """Detections and their indices by falling score, whatever their order."""
    order = np.argsort(-outputs[0][:, 1], kind="stable")
    return [outputs[0][order], outputs[1][order], outputs[2]]


def paddle_case(draw, operator, **attributes):
    images, count, classes = draw.randint(1, 3), draw.randint(1, 24), draw.randint(1, 3)
    normalized, order = draw.chance(), draw.pick("score", "classid", "none")
    across, index, tried = draw.chance(), draw.pick("i32", "i64"), draw.pick(-1, -1, -1, 0, 1, 5, 100)
    scale = 1 if normalized else 12
    # Within an image, OpenVINO's MatrixNms does not always sort by class.
    unordered = order == "none" or (operator == "MatrixNms" and order == "classid" and not across)
    if operator == "MulticlassNms-9" and draw.chance():
        counts = draw.ints(images, 0, 8)
        counts[-1] += 1
        operands = [drawn_boxes(draw, classes, sum(counts), scale=scale), scores(draw, classes, sum(counts))]
        operands.append(np.array(counts, draw.pick("i4", "i8")))
    else:
        operands = [drawn_boxes(draw, images, count, scale=scale), scores(draw, images, classes, count)]
    return case(
        operator,
        *map(given, operands),
        sort_result_type=order,
        sort_result_across_batch=across,
        output_type=index,
        score_threshold=draw.pick(0.0, 0.3, 2.0, 0.01),
        nms_top_k=tried,
        keep_top_k=draw.pick(-1, -1, 0, 1, 7, 100),
        background_class=draw.pick(-1, 0, 1),
        normalized=normalized,
        **attributes,
        view=in_order if unordered else list,
        oracle="cpu" if tried else nothing_kept(index, [(6, "f4"), (1, None)], images),
    )


@generated("MulticlassNms-8", "MulticlassNms-9")
def test_multiclass_nms(draw, operator):
    threshold = draw.choice(CLEAR_THRESHOLDS)
    return paddle_case(draw, operator, iou_threshold=threshold, nms_eta=draw.pick(1.0, 1.0, 0.9, 0.5))


@generated()
def test_matrix_nms(draw):
    return paddle_case(
        draw,
        "MatrixNms",
        decay_function=draw.pick("linear", "gaussian"),
        gaussian_sigma=draw.pick(2.0, 0.5),
        post_threshold=draw.pick(0.0, 0.2),
    )
