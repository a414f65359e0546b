/* A custom layer: SoftThreshold moves each value towards zero by `lambda`, and stops at zero.
 *
 *     cc -shared -fPIC soft_threshold.c $(pkg-config --cflags --libs irrun) -o soft_threshold.so
 *     irrun run net.xml -l soft_threshold.so -i input.npy */
#include <irrun/layer.h>

typedef struct params {
    float lambda;
} params;

static irr_status infer(irr_layer *layer) {
    params *self = irr_layer_params(layer);
    const irr_status status = irr_layer_float(layer, "lambda", &self->lambda);
    if (status != IRR_OK)
        return status;
    if (!(self->lambda >= 0))
        return irr_layer_fail(IRR_ERROR_INVALID, "lambda must not be negative, but is %g", self->lambda);
    if (irr_layer_input(layer, 0)->type != IRR_F32)
        return irr_layer_fail(IRR_ERROR_UNSUPPORTED, "the input must be floating-point");
    return IRR_OK; /* the output has the input's type and shape */
}

static void shrink(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_run_info *run = argument;
    const float lambda = ((const params *)run->params)->lambda;
    float *values = run->outputs[0].data; /* in place: they are the input's */
    for (int64_t i = begin; i < end; i++)
        values[i] -= values[i] > lambda ? lambda : values[i] < -lambda ? -lambda : values[i];
}

/* Each value stands alone, so one loop over the memory serves every layout. */
static irr_status run(const irr_run_info *run) {
    const int64_t count = irr_tensor_bytes(&run->outputs[0]) / (int64_t)sizeof(float);
    irr_run_parallel(run, count, 2, shrink, (void *)run);
    return IRR_OK;
}

irr_status irr_register_layers(irr_registry *registry) {
    static const irr_attribute_spec attributes[] = {{"lambda", "0.5"}, {NULL, NULL}};
    static const irr_layer_type type = {
        .size = sizeof type,
        .name = "SoftThreshold",
        .attributes = attributes,
        .min_inputs = 1,
        .max_inputs = 1,
        .layouts = IRR_ACCEPTS_PLAIN | IRR_ACCEPTS_CHANNELS_LAST | IRR_ACCEPTS_BLOCKED,
        .flags = IRR_LAYER_IN_PLACE,
        .params_size = sizeof(params),
        .infer = infer,
        .run = run,
    };
    return irr_registry_add(registry, &type);
}
