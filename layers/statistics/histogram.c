/* Histc: counts elements in bins of equal width, as torch.histc does. */
#include "layers/common/operands.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct histogram_params {
    float low, high; /* if equal, those of the data */
} histogram_params;

static irr_status infer_histogram(irr_node *node) {
    histogram_params *params = node->params;
    int64_t bins = 100;
    bool keeps_type = true;
    IRR_REQUIRE(node->in[0]->type != IRR_BOOL, "the data must be numbers");
    IRR_TRY(irr_attr_int_array(node, "bins", 1, 1, INT32_MAX, &bins));
    IRR_TRY(irr_attr_float(node, "min", &params->low));
    IRR_TRY(irr_attr_float(node, "max", &params->high));
    IRR_TRY(irr_attr_bool(node, "preserve_input_type", &keeps_type));
    node->work_bytes = bins * (int64_t)sizeof(int64_t);
    return irr_value_set(node->out[0], keeps_type ? node->in[0]->type : IRR_I32, 1, &bins);
}

static inline double element_at(irr_type type, const void *data, int64_t i) {
    return type == IRR_F32 ? ((const float *)data)[i] : irr_load_real(type, data, i);
}

static irr_status find_range(const irr_call *call, double *lowest, double *highest) {
    const histogram_params *params = call->node->params;
    const irr_type type = call->node->in[0]->type;
    const int64_t count = params->low == params->high ? irr_count(call->node->in[0]) : 0;
    double low = count ? INFINITY : params->low, high = count ? -INFINITY : params->high;
    for (int64_t i = 0; i < count; i++) {
        const double x = element_at(type, call->in[0], i);
        IRR_REQUIRE(isfinite(x), "the data has the value %g, so min and max must be given", x);
        low = x < low ? x : low;
        high = x > high ? x : high;
    }
    const bool widens = low == high;
    *lowest = widens ? fmin(low - 1, type == IRR_F32 ? nextafterf((float)low, -INFINITY) : low) : low;
    *highest = widens ? fmax(high + 1, type == IRR_F32 ? nextafterf((float)high, INFINITY) : high) : high;
    IRR_REQUIRE(*lowest < *highest && isfinite(*highest - *lowest), "there are no bins from %g to %g", low,
                high);
    return IRR_OK;
}

/* Floats are binned in f32, which decides where those at the edge of a bin go. */
static void count_floats(const float *x, int64_t count, float low, float high, int64_t bins,
                         int64_t *counts) {
    for (int64_t i = 0; i < count; i++)
        if (x[i] >= low && x[i] <= high)
            counts[irr_min((int64_t)((x[i] - low) * (float)bins / (high - low)), bins - 1)]++;
}

static irr_status run_histogram(const irr_call *call) {
    const irr_type type = call->node->in[0]->type;
    const int64_t count = irr_count(call->node->in[0]), bins = call->node->out[0]->dims[0];
    int64_t *counts = call->work;
    double low, high;
    IRR_TRY(find_range(call, &low, &high));
    const bool single =
        type == IRR_F32 && isfinite(((float)high - (float)low) * (float)bins) && high - low >= FLT_MIN;
    memset(counts, 0, (size_t)bins * sizeof *counts);
    if (single)
        count_floats(call->in[0], count, (float)low, (float)high, bins, counts);
    for (int64_t i = 0; !single && i < count; i++) {
        const double x = element_at(type, call->in[0], i);
        if (x >= low && x <= high)
            counts[irr_min((int64_t)((x - low) * (double)bins / (high - low)), bins - 1)]++;
    }
    irr_convert(IRR_I64, counts, call->node->out[0]->type, call->out[0], bins);
    return IRR_OK;
}

const irr_op irr_histogram_ops[] = {
    {.type = "Histc",
     .min_inputs = 1,
     .max_inputs = 1,
     .params_size = sizeof(histogram_params),
     .infer = infer_histogram,
     .reference = run_histogram},
    {0},
};
