#include "layers/registry.h"
#include "layers/kernels/product/peak.h"
#include "layers/rewrites/rewrites.h"
#include "runtime/base/cpu.h"
#include "runtime/graph/network.h"
#include <string.h>

extern const irr_op irr_op_convert, irr_op_reorder;

static const irr_op *const families[] = {
#define IRR_FAMILY(name) irr_##name##_ops,
#include "layers/families.def"
#undef IRR_FAMILY
};

const irr_op *irr_op_at(int index) {
    for (int i = 0; i < IRR_LENGTH(families); i++)
        for (const irr_op *op = families[i]; op->type; op++)
            if (index-- == 0)
                return op;
    return NULL;
}

const char *irr_builtin_type(int index) {
    const irr_op *op = irr_op_at(index);
    return op ? op->type : NULL;
}

const irr_op *irr_find_op(const char *type) {
    if (!strcmp(type, irr_op_convert.type)) /* the planner knows it by address */
        return &irr_op_convert;
    for (int i = 0; i < IRR_LENGTH(families); i++)
        for (const irr_op *op = families[i]; op->type; op++)
            if (op->type[0] == type[0] && !strcmp(op->type, type))
                return op;
    return NULL;
}

/* A caller's own layer of the same name is not the built-in one. */
bool irr_node_is(const irr_node *node, const char *type) {
    return node->op && !strcmp(node->op->type, type) &&
           (!node->graph->context || !node->graph->context->network->options->custom ||
            irr_network_find_op(node->graph->context->network, type) == irr_find_op(type));
}

/* The best of several short bursts, since a shared machine only ever makes one slower. */
static double measure_peak(irr_isa isa) {
    double best = 0;
    for (const double start = irr_seconds(); irr_seconds() - start < 0.03;) {
        float sink = (float)start;
        const double begin = irr_seconds();
        const double flops = IRR_KERNELS_FOR(irr_peak_kernels, isa)->multiply_add(100000, &sink);
        const double rate = flops / (irr_seconds() - begin) * 1e-9;
        best = rate > best ? rate : best;
    }
    return best;
}

const irr_dialect irr_builtin_dialect = {irr_find_op, irr_rewrite, &irr_op_convert, &irr_op_reorder,
                                         measure_peak};

irr_status irr_network_create(const irr_options *options, irr_network **network) {
    if (!network)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_create: NULL argument");
    return irr_network_new(&irr_builtin_dialect, options, network);
}
