/* The activations that an epilogue can apply, as layers of their own. */
#include "layers/elementwise/activation.h"
#include "layers/common/conversion.h"
#include "layers/elementwise/map.h"

#include <math.h>

typedef struct activation_params {
    irr_map map; /* for integers */
    irr_activation activation;
    int64_t low, high; /* for clamping integers */
} activation_params;

double irr_activate(const irr_activation *activation, double x) {
    const double alpha = activation->alpha, beta = activation->beta;
    switch (activation->kind) {
    case IRR_ACT_CLAMP:
        return x < alpha ? alpha : x > beta ? beta : x;
    case IRR_ACT_SIGMOID:
        return 1 / (1 + exp(-x));
    case IRR_ACT_TANH:
        return tanh(x);
    case IRR_ACT_ELU:
        return x < 0 ? alpha * expm1(x) : x;
    case IRR_ACT_SWISH:
        return x / (1 + exp(-alpha * x));
    case IRR_ACT_HARD_SIGMOID:
        x = alpha * x + beta;
        return x < 0 ? 0 : x > 1 ? 1 : x;
    case IRR_ACT_HSWISH:
        return x * fmin(fmax(x + 3, 0), 6) / 6;
    case IRR_ACT_MISH:
        return x * tanh(log1p(exp(x)));
    case IRR_ACT_GELU_ERF:
        return x * erfc(-x * M_SQRT1_2) / 2;
    case IRR_ACT_GELU_TANH:
        return x * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x))) / 2;
    default:
        return x;
    }
}

static irr_status set_activation(irr_node *node, irr_activation_kind kind, float alpha, float beta) {
    activation_params *params = node->params;
    params->activation = (irr_activation){kind, alpha, beta};
    if (kind != IRR_ACT_CLAMP)
        IRR_TRY(irr_expect_float(node, 0));
    /* Bounds beyond the kernel's type, and crossed ones, are left to the reference loop. */
    const int64_t most = irr_lane_type(node->in[0]->type) == IRR_I32 ? INT32_MAX : INT64_MAX;
    params->map.parameters[0] = irr_max(params->low, -most - 1);
    params->map.parameters[1] = irr_min(params->high, most);
    if (params->map.parameters[0] <= params->map.parameters[1])
        params->map.operation = IRR_MAP_CLAMP;
    IRR_TRY(irr_output_like_input(node));
    return irr_elementwise_attach(node, 0, 0);
}

static irr_status infer_fixed(irr_node *node) {
    return set_activation(node, (irr_activation_kind)node->op->code, 0, 0);
}

static irr_status infer_relu(irr_node *node) {
    activation_params *params = node->params;
    params->high = INT64_MAX;
    return set_activation(node, IRR_ACT_CLAMP, 0, INFINITY);
}

/* A whole number is read as one, because a float would round it. */
static int64_t integer_bound(const irr_node *node, const char *key, float rounded) {
    int64_t bound;
    const char *end = irr_parse_int(irr_attr_text(node, key), &bound);
    return end && !*end ? bound : irr_load_integer(IRR_F32, &rounded, 0);
}

static irr_status infer_clamp(irr_node *node) {
    activation_params *params = node->params;
    float low = 0, high = 0;
    IRR_TRY(irr_attr_require(node, "min"));
    IRR_TRY(irr_attr_require(node, "max"));
    IRR_TRY(irr_attr_float(node, "min", &low));
    IRR_TRY(irr_attr_float(node, "max", &high));
    IRR_REQUIRE(low <= high, "min is above max");
    params->low = integer_bound(node, "min", ceilf(low));
    params->high = integer_bound(node, "max", floorf(high));
    return set_activation(node, IRR_ACT_CLAMP, low, high);
}

static irr_status infer_elu(irr_node *node) {
    float alpha = 1;
    IRR_TRY(irr_attr_float(node, "alpha", &alpha));
    return set_activation(node, IRR_ACT_ELU, alpha, 0);
}

static irr_status infer_gelu(irr_node *node) {
    int mode = 0;
    IRR_TRY(irr_attr_choice(node, "approximation_mode", "erf|tanh", &mode));
    return set_activation(node, mode ? IRR_ACT_GELU_TANH : IRR_ACT_GELU_ERF, 0, 0);
}

static irr_status infer_hsigmoid(irr_node *node) {
    return set_activation(node, IRR_ACT_HARD_SIGMOID, 1.0F / 6, 0.5F);
}

/* Alpha and beta are inputs. Those that are not constant are read by the run. */
static irr_status infer_with_inputs(irr_node *node) {
    float values[] = {1, 0};
    for (int port = 1; port < node->input_count; port++) {
        IRR_TRY(irr_expect_float(node, port));
        IRR_TRY(irr_expect_one_element(node, port));
        if (node->in[port]->constant)
            IRR_TRY(irr_constant_float(node->in[port], &values[port - 1]));
    }
    return set_activation(node, (irr_activation_kind)node->op->code, values[0], values[1]);
}

typedef struct activation_job {
    const irr_node *node;
    irr_epilogue epilogue;
} activation_job;

static activation_job job_of(const irr_call *call) {
    activation_job job = {call->node,
                          {.activation = ((const activation_params *)call->node->params)->activation}};
    if (call->node->input_count > 1)
        job.epilogue.activation.alpha = *(const float *)call->in[1];
    if (call->node->input_count > 2)
        job.epilogue.activation.beta = *(const float *)call->in[2];
    return job;
}

/* An upper bound of INT64_MAX stands for any that is greater, so the upper half of u64 passes it. */
static int64_t clamp_integer(const activation_params *params, irr_type type, int64_t x) {
    if (type == IRR_U64 && x < 0)
        return params->high == INT64_MAX ? x : params->high;
    return irr_clamp(x, params->low, params->high);
}

static void reference_block(const void *argument, const irr_block *block) {
    const activation_job *job = argument;
    const activation_params *params = job->node->params;
    const irr_type type = job->node->in[0]->type;
    for (int64_t row = 0; row < block->rows; row++) {
        const void *src = irr_block_row(block, 1, row, type);
        void *dst = irr_block_row(block, 0, row, type);
        for (int64_t i = 0; i < block->length; i++)
            if (type == IRR_F32)
                ((float *)dst)[i] = (float)irr_activate(&job->epilogue.activation, ((const float *)src)[i]);
            else
                irr_store_integer(type, dst, i, clamp_integer(params, type, irr_load_integer(type, src, i)));
    }
}

static irr_status run_reference(const irr_call *call) {
    const activation_job job = job_of(call);
    return irr_elementwise_run(call, 20, reference_block, &job);
}

static void vector_block(const void *argument, const irr_block *block) {
    const activation_job *job = argument;
    const irr_epilogue_rows rows = {.src = block->data[1],
                                    .dst = block->data[0],
                                    .src_stride = block->row_stride[1],
                                    .dst_stride = block->row_stride[0],
                                    .rows = block->rows,
                                    .length = block->length};
    IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(job->node))->planes(&job->epilogue, &rows);
}

static double vector_cycles(const irr_node *node) {
    return ((const activation_params *)node->params)->activation.kind == IRR_ACT_CLAMP ? 0 : 1.5;
}

static irr_status run_vector(const irr_call *call) {
    const activation_job job = job_of(call);
    return irr_elementwise_run(call, vector_cycles(call->node), vector_block, &job);
}

static void offer_activation(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "activation", .run = run_vector, .pitched = true};
    if (node->in[0]->type == IRR_F32)
        irr_elementwise_offer(node, offers, &impl, vector_cycles(node));
    else
        irr_map_offer(node, offers);
}

bool irr_activation_of(const irr_node *node, irr_activation *activation) {
    if (node->op->offer != offer_activation || node->in[0]->type != IRR_F32)
        return false;
    for (int port = 1; port < node->input_count; port++)
        if (!node->in[port]->constant)
            return false;
    *activation = ((const activation_params *)node->params)->activation;
    return true;
}

#define ACTIVATION(name, fewest, most, rule, kind)                                                           \
    {                                                                                                        \
        .type = (name), .min_inputs = (fewest), .max_inputs = (most),                                        \
        .params_size = sizeof(activation_params), .code = (kind), .infer = (rule),                           \
        .reference = run_reference, .offer = offer_activation                                                \
    }

const irr_op irr_activation_ops[] = {
    ACTIVATION("ReLU", 1, 1, infer_relu, IRR_ACT_CLAMP),
    ACTIVATION("Clamp", 1, 1, infer_clamp, IRR_ACT_CLAMP),
    ACTIVATION("Sigmoid", 1, 1, infer_fixed, IRR_ACT_SIGMOID),
    ACTIVATION("Tanh", 1, 1, infer_fixed, IRR_ACT_TANH),
    ACTIVATION("Elu", 1, 1, infer_elu, IRR_ACT_ELU),
    ACTIVATION("Swish", 1, 2, infer_with_inputs, IRR_ACT_SWISH),
    ACTIVATION("HardSigmoid", 3, 3, infer_with_inputs, IRR_ACT_HARD_SIGMOID),
    ACTIVATION("HSigmoid", 1, 1, infer_hsigmoid, IRR_ACT_HARD_SIGMOID),
    ACTIVATION("HSwish", 1, 1, infer_fixed, IRR_ACT_HSWISH),
    ACTIVATION("Mish", 1, 1, infer_fixed, IRR_ACT_MISH),
    ACTIVATION("Gelu", 1, 1, infer_gelu, IRR_ACT_GELU_ERF),
    {0},
};
