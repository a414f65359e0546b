/* Multinomial: draws classes by their weights. */
#include "layers/common/operands.h"
#include "layers/random/seeds.h"

#include <math.h>

typedef struct multinomial_params {
    irr_seeds seeds;
    bool with_replacement, logarithms;
} multinomial_params;

/* The weights of a row are the leaves of a tree of sums, so that drawing a class and removing it both take a
 * logarithmic time. Node 1 is the root, and node k has the children 2k and 2k + 1. */
static int64_t leaf_count(int64_t classes) {
    int64_t leaves = 1;
    while (leaves < classes)
        leaves *= 2;
    return leaves;
}

static irr_status infer_multinomial(irr_node *node) {
    multinomial_params *params = node->params;
    irr_type type;
    int64_t samples;
    IRR_TRY(irr_require_floats(node->in[0], 2, "the probabilities"));
    IRR_TRY(irr_attr_index_type(node, "convert_type", IRR_I64, &type));
    IRR_TRY(irr_attr_bool(node, "with_replacement", &params->with_replacement));
    IRR_TRY(irr_attr_bool(node, "log_probs", &params->logarithms));
    IRR_TRY(irr_attr_seeds(node, &params->seeds));
    IRR_TRY(irr_constant_int(node->in[1], &samples));
    const int64_t classes = node->in[0]->dims[1];
    IRR_REQUIRE(samples >= 0 && (samples <= classes || (params->with_replacement && classes)),
                "cannot draw %lld samples from %lld classes", (long long)samples, (long long)classes);
    node->work_bytes = irr_size_mul(leaf_count(classes), 2 * sizeof(double));
    return irr_value_set(node->out[0], type, 2, (int64_t[]){node->in[0]->dims[0], samples});
}

/* A class without a chance gets a weight that every other swamps. It is then drawn only if the samples,
 * without replacement, outnumber the classes that have one. */
static irr_status plant(const float *row, int64_t classes, bool logarithms, double *tree) {
    const int64_t leaves = leaf_count(classes);
    float greatest = -INFINITY;
    for (int64_t i = 0; i < classes; i++) {
        IRR_REQUIRE(row[i] < INFINITY && (logarithms || row[i] >= 0), "class %lld has the %s %g",
                    (long long)i, logarithms ? "logarithmic probability" : "probability", row[i]);
        greatest = row[i] > greatest ? row[i] : greatest;
    }
    IRR_REQUIRE(greatest > (logarithms ? -INFINITY : 0), "all classes have the probability 0");
    for (int64_t i = 0; i < leaves; i++)
        tree[leaves + i] = i < classes ? (logarithms ? expf(row[i] - greatest) : row[i]) + 0x1p-900 : 0;
    for (int64_t k = leaves - 1; k > 0; k--)
        tree[k] = tree[2 * k] + tree[2 * k + 1];
    return IRR_OK;
}

/* The first leaf at which the running sum reaches this share of the whole. */
static int64_t descend(const double *tree, int64_t leaves, double share) {
    double rest = share * tree[1];
    int64_t k = 1;
    while (k < leaves) {
        k *= 2;
        if (rest > tree[k] && tree[k + 1] > 0)
            rest -= tree[k++];
        else if (tree[k] == 0)
            k++;
    }
    return k;
}

static irr_status run_multinomial(const irr_call *call) {
    const multinomial_params *params = call->node->params;
    const irr_value *y = call->node->out[0];
    const int64_t classes = call->node->in[0]->dims[1], leaves = leaf_count(classes), samples = y->dims[1];
    double *tree = call->work;
    irr_seeds seeds = params->seeds;
    uint32_t state[IRR_TWISTER_WORDS], words[IRR_TWISTER_WORDS];
    IRR_TRY(irr_seeds_settle(&seeds));
    irr_twister_seed_pair(state, seeds);
    for (int64_t row = 0; row < y->dims[0]; row++) {
        IRR_TRY(plant((const float *)call->in[0] + row * classes, classes, params->logarithms, tree));
        for (int64_t i = 0; i < samples; i++) {
            const int64_t next = (row * samples + i) % IRR_TWISTER_WORDS;
            if (!next)
                IRR_KERNELS_FOR(irr_random_kernels, irr_node_features(call->node))->twist(state, words);
            int64_t k = descend(tree, leaves, (words[next] + 0.5) * 0x1p-32);
            irr_store_integer(y->type, call->out[0], row * samples + i, k - leaves);
            if (params->with_replacement)
                continue;
            for (tree[k] = 0; k > 1; k /= 2)
                tree[k / 2] = tree[k] + tree[k ^ 1];
        }
    }
    return IRR_OK;
}

const irr_op irr_multinomial_ops[] = {
    {.type = "Multinomial",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(multinomial_params),
     .flags = IRR_OP_RANDOM,
     .infer = infer_multinomial,
     .reference = run_multinomial},
    {0},
};
