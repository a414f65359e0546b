/* GELU as exporters spell it out: x (1 + erf(x / sqrt 2)) / 2, or the same around tanh of a cubic. They order
 * the factors in many ways, so the arithmetic on both sides of the Erf or Tanh is recognised by its values:
 * it can only be a polynomial of low degree. */
#include "layers/rewrites/patterns.h"
#include <math.h>

enum { MOST_STEPS = 5 };

/* Two tensors, and the numbers that stand for them. */
typedef struct probe {
    const irr_value *x, *curve;
    double at_x, at_curve;
} probe;

static bool is_arithmetic(const irr_node *node) {
    return irr_node_is(node, "Add") || irr_node_is(node, "Multiply") || irr_node_is(node, "Divide") ||
           irr_node_is(node, "Power");
}

/* NaN unless the tensor is a polynomial in the probe's, within so many steps. */
static double evaluate(irr_value *value, const probe *at, int steps) { /* NOLINT(misc-no-recursion) */
    if (value == at->x || value == at->curve)
        return value == at->x ? at->at_x : at->at_curve;
    const irr_node *node = value->producer;
    if (value->constant || steps == 0 || !is_arithmetic(node))
        return irr_scalar_value(value);
    const double a = evaluate(node->in[0], at, steps - 1), b = evaluate(node->in[1], at, steps - 1);
    if (irr_node_is(node, "Add"))
        return a + b;
    if (irr_node_is(node, "Multiply"))
        return a * b;
    if (!node->in[1]->constant)
        return NAN;
    return irr_node_is(node, "Divide") ? a / b : b == 2 || b == 3 ? pow(a, b) : NAN;
}

/* Constants that were stored as f16 are this far off. */
static bool is_near(double value, double expected) {
    return fabs(value - expected) <= 1e-3 * fabs(expected);
}

static bool spells_gelu(const irr_node *curve, const irr_value *x, irr_value *result) {
    static const double points[][2] = {{-3.1, 0.3}, {-0.7, -0.6}, {0.2, 0.9},
                                       {1.3, -0.2}, {2.2, 0.7},   {9.5, 0.1}};
    for (int i = 0; i < IRR_LENGTH(points); i++) {
        const double v = points[i][0], y = points[i][1];
        const probe at = {x, curve->out[0], v, y};
        const double argument =
            irr_node_is(curve, "Erf") ? v * M_SQRT1_2 : sqrt(M_2_PI) * (v + 0.044715 * v * v * v);
        if (!is_near(evaluate(curve->in[0], &at, MOST_STEPS), argument) ||
            !is_near(evaluate(result, &at, MOST_STEPS), v * (1 + y) / 2))
            return false;
    }
    return irr_same_shape(x, result);
}

irr_status irr_rewrite_gelu(irr_node *node) {
    const bool is_erf = irr_node_is(node, "Erf");
    if (!is_erf && !irr_node_is(node, "Tanh"))
        return IRR_OK;
    irr_value *x = node->in[0];
    for (int up = 0; up < MOST_STEPS && is_arithmetic(x->producer); up++) {
        x = x->producer->in[x->producer->in[0]->constant];
        irr_node *last = irr_only_consumer(node->out[0]);
        for (int down = 0; down < MOST_STEPS && last && is_arithmetic(last); down++) {
            if (x->type == IRR_F32 && spells_gelu(node, x, last->out[0])) {
                irr_value *result;
                IRR_TRY(irr_insert_layer(
                    last, "Gelu", (const char *[]){"approximation_mode", is_erf ? "erf" : "tanh", NULL}, 1,
                    &x, &result));
                irr_replace_node(last, result);
                return IRR_OK;
            }
            last = irr_only_consumer(last->out[0]);
        }
    }
    return IRR_OK;
}
