/* Seeded random convolutional graphs: tuned against reference, on every instruction set and thread count.
 *
 * usage: test_random_graphs [FIRST_SEED COUNT] */
#include "runtime/base/cpu.h"
#include "tests/support/harness.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N, C, H, W, MAX_TENSORS = 96, LARGE_EVERY = 5, FORCED_EVERY = 8 };
enum { DEFAULT_SEEDS = TEST_EMULATED ? 40 : 150 };

/* The linker sends the library's question here, so that a seed gives the same plan on every CPU. */
static int64_t cache_bytes;

int64_t __wrap_irr_cpu_cache_bytes(void) {
    return cache_bytes;
}

typedef struct tensor {
    int id, dims[4];
} tensor;

typedef struct maker {
    uint64_t random;
    bool large; /* long rows of layers over tensors that spill out of the cache, so that chains form */
    FILE *text;
    int count;
    tensor tensors[MAX_TENSORS];
} maker;

static int pick(maker *m, int low, int high) {
    return (int)test_random(&m->random, low, high);
}

static bool one_in(maker *m, int count) {
    return pick(m, 1, count) == 1;
}

#define ONE_OF(m, ...)                                                                                       \
    ((const char *[]){__VA_ARGS__}[pick(m, 0, TEST_LENGTH(((const char *[]){__VA_ARGS__})) - 1)])

static int pick_channels(maker *m) {
    return m->large ? pick(m, 7, 24) : one_in(m, 3) ? 8 * pick(m, 1, 4) : pick(m, 1, 35);
}

static tensor enlist(maker *m, tensor made) {
    assert_true(m->count < MAX_TENSORS);
    made.id = m->count;
    return m->tensors[m->count++] = made;
}

/* Writes the statement that makes a tensor of these dims. */
__attribute__((format(printf, 3, 4))) static tensor emit(maker *m, tensor made, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(m->text, "t%d = ", m->count);
    (void)vfprintf(m->text, format, arguments);
    (void)fputs(";\n", m->text);
    va_end(arguments);
    return enlist(m, made);
}

/* ---- Layers with a window ---- */

typedef struct window {
    int size[2], stride[2], dilation[2], before[2], after[2];
} window;

static int span_of(const window *w, int axis) {
    return (w->size[axis] - 1) * w->dilation[axis] + 1;
}

/* Half are the usual square ones, which have kernels of their own; `same` keeps the tensor's size. */
static window pick_window(maker *m, tensor *x, bool same, bool dilated) {
    const bool usual = !one_in(m, m->large ? 4 : 2);
    const int size = one_in(m, 8) ? 5 : one_in(m, 3) ? 1 : 3, stride = one_in(m, m->large ? 8 : 3) ? 2 : 1;
    window w;
    for (int axis = 0; axis < 2; axis++) {
        w.size[axis] = usual ? size : pick(m, 1, 4);
        w.stride[axis] = same ? 1 : usual ? stride : pick(m, 1, 3);
        w.dilation[axis] = !usual && dilated && one_in(m, 3) ? 2 : 1;
        const int span = span_of(&w, axis);
        w.before[axis] = one_in(m, 2) ? span / 2 : pick(m, 0, span - 1);
        w.after[axis] = same || x->dims[H + axis] < span ? span - 1 - w.before[axis] : pick(m, 0, span - 1);
        x->dims[H + axis] = (x->dims[H + axis] + w.before[axis] + w.after[axis] - span) / w.stride[axis] + 1;
    }
    return w;
}

static const char *window_text(const window *w) {
    return test_format("strides=%d,%d dilations=%d,%d pads_begin=%d,%d pads_end=%d,%d", w->stride[0],
                       w->stride[1], w->dilation[0], w->dilation[1], w->before[0], w->before[1], w->after[0],
                       w->after[1]);
}

/* Scaled so that values stay near 1. */
static const char *weights_text(maker *m, int groups, int rows, int columns, const window *w) {
    const double bound = 2 / sqrt(columns * w->size[0] * w->size[1]);
    return test_format("const %s[%s%d,%d,%d,%d]~%.3f:%.3f", one_in(m, 4) ? "f16" : "",
                       groups ? test_format("%d,", groups) : "", rows, columns, w->size[0], w->size[1],
                       -bound, bound);
}

/* 0 for a layer without groups. */
static int pick_groups(maker *m, tensor x) {
    const int divisor = pick(m, 2, 4);
    return one_in(m, 3) ? x.dims[C] : one_in(m, 3) && x.dims[C] % divisor == 0 ? divisor : 0;
}

static tensor convolve(maker *m, tensor x, int groups, int channels, bool same) {
    const int inputs = x.dims[C] / (groups ? groups : 1);
    const window w = pick_window(m, &x, same, true);
    x.dims[C] = channels * (groups ? groups : 1);
    return emit(m, x, "%sConvolution(t%d, %s) %s", groups ? "Group" : "", x.id,
                weights_text(m, groups, channels, inputs, &w), window_text(&w));
}

static tensor convolution(maker *m, tensor x) {
    const int groups = pick_groups(m, x);
    const int channels = !groups               ? pick_channels(m)
                         : groups == x.dims[C] ? 1 + (groups < 20 && one_in(m, 6))
                                               : pick(m, 1, 9);
    return convolve(m, x, groups, channels, one_in(m, 2));
}

static tensor backward_data(maker *m, tensor x) {
    if (x.dims[H] * x.dims[W] > (m->large ? 1200 : 150))
        return x;
    const int groups = pick_groups(m, x), channels = groups ? 1 + (groups < 9) : pick_channels(m);
    const int inputs = x.dims[C] / (groups ? groups : 1);
    const window w = pick_window(m, &(tensor){0, {1, 1, 99, 99}}, false, true);
    for (int axis = 0; axis < 2; axis++) {
        x.dims[H + axis] =
            (x.dims[H + axis] - 1) * w.stride[axis] + span_of(&w, axis) - w.before[axis] - w.after[axis];
        if (x.dims[H + axis] < 1)
            return m->tensors[x.id];
    }
    x.dims[C] = channels * (groups ? groups : 1);
    return emit(m, x, "%sConvolutionBackpropData(t%d, %s) %s", groups ? "Group" : "", x.id,
                weights_text(m, groups, inputs, channels, &w), window_text(&w));
}

static tensor pooling(maker *m, tensor x) {
    const window w = pick_window(m, &x, one_in(m, 3), false);
    const char *type = ONE_OF(m, "MaxPool-1", "AvgPool");
    return emit(m, x, "%s(t%d) kernel=%d,%d exclude-pad=%s %s", type, x.id, w.size[0], w.size[1],
                ONE_OF(m, "true", "false"), window_text(&w));
}

/* ---- Other layers with one input ---- */

static tensor activation(maker *m, tensor x) {
    if (one_in(m, 6))
        return emit(m, x, "PReLU(t%d, const [1,%d,1,1])", x.id, x.dims[C]);
    if (one_in(m, 6))
        return emit(m, x, "Clamp(t%d) min=-0.5 max=2", x.id);
    return emit(m, x, "%s(t%d)", ONE_OF(m, "ReLU", "ReLU", "Sigmoid", "Tanh", "HSwish", "Swish", "Abs"),
                x.id);
}

static tensor per_channel(maker *m, tensor x) {
    return emit(m, x, "%s(t%d, const [1,%d,1,1])", ONE_OF(m, "Add", "Add", "Multiply", "Subtract"), x.id,
                x.dims[C]);
}

static tensor resize_to(maker *m, tensor x, int height, int width) {
    x.dims[H] = height;
    x.dims[W] = width;
    const char *mode = ONE_OF(m, "nearest", "linear_onnx");
    return emit(m, x,
                "Interpolate(t%d, const i64[2]{%d,%d}, const i64[2]{2,3}) shape_calculation_mode=sizes "
                "mode=%s coordinate_transformation_mode=%s",
                x.id, height, width, mode, ONE_OF(m, "half_pixel", "asymmetric", "align_corners"));
}

static tensor resizing(maker *m, tensor x) {
    if (m->large && x.dims[H] <= 60 && x.dims[W] <= 20 && one_in(m, 2))
        return resize_to(m, x, 2 * x.dims[H], 2 * x.dims[W]);
    if (m->large) {
        const int height = pick(m, 30, 120);
        return resize_to(m, x, height, pick(m, 12, 30));
    }
    const int height = x.dims[H] < 12 && one_in(m, 2) ? 2 * x.dims[H] : pick(m, 2, 20);
    return resize_to(m, x, height, x.dims[W] < 12 ? 2 * x.dims[W] : pick(m, 2, 20));
}

static tensor padding(maker *m, tensor x) {
    const int top = pick(m, 0, 2), right = pick(m, 0, 2);
    x.dims[H] += top;
    x.dims[W] += right;
    return emit(m, x, "Pad(t%d, const i64[4]{0,0,%d,0}, const i64[4]{0,0,0,%d}) pad_mode=%s", x.id, top,
                right, ONE_OF(m, "constant", "constant", "edge"));
}

static tensor movement(maker *m, tensor x) {
    const tensor turned = {0, {x.dims[N], x.dims[C], x.dims[W], x.dims[H]}};
    if (one_in(m, 3))
        return emit(m, turned, "Reshape(t%d, const i64[4]{0,0,%d,-1}) special_zero=true", x.id, x.dims[W]);
    if (one_in(m, 2) || x.dims[C] % 4 || x.dims[H] * x.dims[W] > 200)
        return emit(m, turned, "Transpose(t%d, const i64[4]{0,1,3,2})", x.id);
    const tensor spread = {0, {x.dims[N], x.dims[C] / 4, 2 * x.dims[H], 2 * x.dims[W]}};
    return emit(m, spread, "DepthToSpace(t%d) block_size=2 mode=%s", x.id,
                ONE_OF(m, "blocks_first", "depth_first"));
}

static tensor softmax(maker *m, tensor x) {
    return emit(m, x, "SoftMax(t%d) axis=%d", x.id, one_in(m, 2) ? C : W);
}

static tensor normalization(maker *m, tensor x) {
    const int c = x.dims[C];
    if (one_in(m, 3))
        return emit(
            m, x,
            "BatchNormInference(t%d, const [%d], const [%d], const [%d], const [%d]~0.5:2) epsilon=0.001",
            x.id, c, c, c, c);
    if (one_in(m, 2))
        return emit(m, x, "LRN(t%d, const i64[1]{1}) alpha=0.1 beta=0.75 bias=1 size=3", x.id);
    return emit(m, x, "MVN(t%d, const i64%s) eps=0.5 normalize_variance=true eps_mode=INSIDE_SQRT", x.id,
                ONE_OF(m, "[2]{2,3}", "[1]{1}", "[3]{1,2,3}"));
}

/* The shuffle of ShuffleNet, spelt out as converters do. */
static tensor channel_shuffle(maker *m, tensor x) {
    const int groups = x.dims[C] % 3 ? 2 : 3;
    if (x.dims[C] % groups)
        return x;
    (void)fprintf(m->text,
                  "g = Reshape(t%d, const i64[5]{0,%d,-1,%d,%d}) special_zero=true; s = Transpose(g, const "
                  "i64[5]{0,2,1,3,4});\n",
                  x.id, groups, x.dims[H], x.dims[W]);
    return emit(m, x, "Reshape(s, const i64[4]{0,-1,%d,%d}) special_zero=true", x.dims[H], x.dims[W]);
}

/* A fully connected layer on each pixel, as in ConvNeXt. */
static tensor pixel_product(maker *m, tensor x) {
    const int inputs = x.dims[C];
    x.dims[C] = pick_channels(m);
    (void)fprintf(m->text,
                  "p = Transpose(t%d, const i64[4]{0,2,3,1}); q = MatMul(p, const [%d,%d]~-0.3:0.3); r = "
                  "Add(q, const [%d]);\n",
                  x.id, inputs, x.dims[C], x.dims[C]);
    return emit(m, x, "Transpose(r, const i64[4]{0,3,1,2})");
}

static int pick_axis(maker *m) {
    return one_in(m, 4) ? pick(m, N, W) : C;
}

static tensor split(maker *m, tensor x) {
    const int axis = pick_axis(m);
    if (x.dims[axis] < 2)
        return x;
    tensor first = x, second = x;
    first.dims[axis] = pick(m, 1, x.dims[axis] - 1);
    second.dims[axis] -= first.dims[axis];
    if (one_in(m, 3))
        return emit(m, second,
                    "Slice(t%d, const i64[1]{%d}, const i64[1]{999}, const i64[1]{1}, const i64[1]{%d})",
                    x.id, first.dims[axis], axis);
    (void)fprintf(m->text, "t%d, ", enlist(m, first).id);
    return emit(m, second, "VariadicSplit(t%d, const i64[]{%d}, const i64[2]{%d,-1})", x.id, axis,
                first.dims[axis]);
}

/* ---- Layers that join tensors ---- */

/* A tensor that matches x but on `free_axis`: one that is there, or else a new one. */
static tensor partner(maker *m, tensor x, int free_axis) {
    tensor other = x;
    for (int tries = 0; tries < 6; tries++) {
        other = m->tensors[pick(m, 0, m->count - 1)];
        bool fits = other.id != x.id || one_in(m, 8);
        for (int axis = N; axis <= W; axis++)
            fits &= axis == free_axis || other.dims[axis] == x.dims[axis];
        if (fits)
            return other;
    }
    const bool resized = !m->large && other.dims[N] == x.dims[N] && one_in(m, 3);
    return convolve(m, resized ? resize_to(m, other, x.dims[H], x.dims[W]) : x, 0,
                    free_axis == C ? pick_channels(m) : x.dims[C], true);
}

static tensor residual(maker *m, tensor x) {
    const int other = partner(m, x, -1).id;
    const bool swapped = one_in(m, 2);
    return emit(m, x, "%s(t%d, t%d)", ONE_OF(m, "Add", "Add", "Add", "Subtract", "Maximum"),
                swapped ? other : x.id, swapped ? x.id : other);
}

static tensor excitation(maker *m, tensor x) {
    const tensor pooled = {0, {x.dims[N], x.dims[C], 1, 1}};
    const tensor mean = emit(m, pooled, "ReduceMean(t%d, const i64[2]{2,3}) keep_dims=true", x.id);
    const tensor gate = emit(m, pooled, "Sigmoid(t%d)", convolve(m, mean, 0, x.dims[C], true).id);
    return emit(m, x, "Multiply(t%d, t%d)", x.id, gate.id);
}

static tensor concatenation(maker *m, tensor x) {
    const int axis = pick_axis(m);
    if (x.dims[axis] > (axis == N ? 1 : axis == C ? 48 : 16))
        return x;
    char operands[64];
    int length = snprintf(operands, sizeof operands, "t%d", x.id);
    tensor whole = x;
    for (int parts = pick(m, 1, 2); parts > 0; parts--) {
        const tensor part = partner(m, x, axis);
        whole.dims[axis] += part.dims[axis];
        length += snprintf(operands + length, sizeof operands - length, ", t%d", part.id);
    }
    return emit(m, whole, "Concat(%s) axis=%d", operands, axis);
}

/* ---- Graphs ---- */

enum { FOR_LARGE = 12 };

static tensor (*const layers[])(maker *, tensor) = {
    convolution,   convolution, convolution,   convolution,     activation,    activation,
    per_channel,   residual,    pooling,       concatenation,   backward_data, resizing,
    concatenation, residual,    split,         split,           padding,       movement,
    softmax,       excitation,  normalization, channel_shuffle, pixel_product,
};

static char *make_graph(uint64_t seed) {
    char *text;
    size_t size;
    maker m = {.random = seed, .large = seed % LARGE_EVERY == 1, .text = open_memstream(&text, &size)};
    assert_non_null(m.text);
    tensor x = {0};
    x.dims[N] = 1 + one_in(&m, 4);
    x.dims[C] = m.large || one_in(&m, 2) ? pick_channels(&m) : 3;
    const bool wide = m.large && one_in(&m, 2); /* Winograd goes band by band only over long rows */
    x.dims[H] = wide ? pick(&m, 12, 30) : m.large ? pick(&m, 40, 90) : pick(&m, 1, 18);
    x.dims[W] = wide ? pick(&m, 145, 170) : m.large ? pick(&m, 12, 30) : pick(&m, 1, 22);
    cache_bytes = (int64_t)(m.large ? pick(&m, 12, 48) << 2 * wide : 512) << 10;
    x = emit(&m, x, "[%d,%d,%d,%d]@%s", x.dims[N], x.dims[C], x.dims[H], x.dims[W],
             ONE_OF(&m, "plain", "plain", "channels-last", "blocked8"));
    for (const int count = m.large ? pick(&m, 4, 9) : pick(&m, 4, 18); m.count < count;) {
        if (one_in(&m, m.large ? 8 : 4))
            x = m.tensors[pick(&m, 0, m.count - 1)];
        x = layers[pick(&m, 0, (m.large ? FOR_LARGE : TEST_LENGTH(layers)) - 1)](&m, x);
        if (one_in(&m, 12))
            (void)fprintf(m.text, "output(t%d);\n", x.id);
    }
    assert_int_equal(fclose(m.text), 0);
    return text;
}

static struct {
    uint64_t seed;
    char *graph; /* left behind by a failure */
} current;

static void check_next_graph(void **state) {
    (void)state;
    const bool tries_every_offer = current.seed % FORCED_EVERY == 0;
    current.graph = make_graph(current.seed);
    test_check(&(test_case){current.graph, .force = tries_every_offer ? NULL : "", .tolerance = 5e-4});
    free(current.graph);
    current.graph = NULL;
}

static int show_failure(void **state) {
    (void)state;
    if (current.graph)
        (void)fprintf(stderr, "seed %llu:\n%s", (unsigned long long)current.seed, current.graph);
    free(current.graph);
    current.seed++;
    return 0;
}

int main(int argc, char **argv) {
    current.seed = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
    const size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : DEFAULT_SEEDS;
    struct CMUnitTest tests[count];
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest)cmocka_unit_test_teardown(check_next_graph, show_failure);
    return _cmocka_run_group_tests("random graphs", tests, count, NULL, NULL) != 0;
}
