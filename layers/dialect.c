#include "layers/dialect.h"
#include "layers/kernels/product/peak.h"
#include "layers/rewrites/rewrites.h"
#include "layers/rewrites/state/states.h"
#include "runtime/base/cpu.h"
#include "runtime/graph/network.h"

extern const irr_op irr_op_convert, irr_op_reorder;

static const irr_peak_kernels *peak_kernels(irr_features features, irr_type arithmetic) {
    if (arithmetic == IRR_F32)
        return IRR_KERNELS_FOR(irr_peak_kernels, features);
    const irr_peak_kernels *tiles = IRR_AMX_KERNELS_FOR(irr_integer_peak_kernels, features);
    return tiles ? tiles : IRR_DOT_KERNELS_FOR(irr_integer_peak_kernels, features);
}

/* The best of several short bursts, since a shared machine only ever makes one slower. */
static double measure_peak(irr_features features, irr_type arithmetic) {
    double best = 0;
    for (const double start = irr_seconds(); irr_seconds() - start < 0.03;) {
        float sink = (float)start;
        const double begin = irr_seconds();
        const double flops = peak_kernels(features, arithmetic)->multiply_add(100000, &sink);
        const double rate = flops / (irr_seconds() - begin) * 1e-9;
        best = rate > best ? rate : best;
    }
    return best;
}

const irr_dialect irr_builtin_dialect = {irr_find_op,     irr_rewrite,  &irr_op_convert,
                                         &irr_op_reorder, measure_peak, irr_plan_states};

irr_status irr_network_create(const irr_options *options, irr_network **network) {
    if (!network)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_create: NULL argument");
    return irr_network_new(&irr_builtin_dialect, options, network);
}
