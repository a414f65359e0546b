/* RandomUniform. */
#include "layers/common/operands.h"
#include "layers/random/seeds.h"
#include "runtime/run/counters.h"

#include <string.h>

enum { SHAPE, LOW, HIGH };
enum { TENSORFLOW, PYTORCH };

/* TensorFlow moves on by this many blocks for each number that it has drawn. */
enum { BLOCKS_RESERVED = 256 };

typedef struct uniform_params {
    irr_seeds seeds;
    int alignment;
    uint64_t key; /* of the counter of blocks */
} uniform_params;

static irr_status infer_uniform(irr_node *node) {
    uniform_params *params = node->params;
    irr_type type = node->in[LOW]->type;
    int64_t dims[IRR_MAX_RANK];
    int rank;
    IRR_TRY(irr_attr_type(node, "output_type", &type));
    IRR_REQUIRE(type != IRR_BOOL, "output_type must be a type of numbers");
    IRR_TRY(irr_attr_choice(node, "alignment", "tensorflow|pytorch", &params->alignment));
    IRR_TRY(irr_attr_seeds(node, &params->seeds));
    params->key = irr_hash(irr_hash(0, &params->seeds, sizeof params->seeds), node->name, strlen(node->name));
    IRR_TRY(irr_expect_integer(node, SHAPE));
    IRR_TRY(irr_expect_one_element(node, LOW));
    IRR_TRY(irr_expect_one_element(node, HIGH));
    IRR_TRY(irr_constant_ints(node->in[SHAPE], IRR_MAX_RANK, dims, &rank));
    for (int axis = 0; axis < rank; axis++)
        IRR_REQUIRE(dims[axis] >= 0, "a size is negative");
    return irr_value_set(node->out[0], irr_type_computed(type), rank, dims);
}

typedef struct drawing {
    const irr_random_kernels *kernels;
    irr_seeds seeds;
    uint64_t first_block;
    irr_type type;
    void *dst;
    int64_t count;
    int words;         /* for each number */
    int mantissa_bits; /* that a float takes from its word */
    float low, range;
    uint64_t whole_low, whole_range;
} drawing;

static irr_status read_range(const irr_call *call, drawing *d) {
    const irr_type low_type = call->node->in[LOW]->type, high_type = call->node->in[HIGH]->type;
    const double low = irr_load_real(low_type, call->in[LOW], 0),
                 high = irr_load_real(high_type, call->in[HIGH], 0);
    const int64_t whole_low = irr_load_integer(low_type, call->in[LOW], 0),
                  whole_high = irr_load_integer(high_type, call->in[HIGH], 0);
    IRR_REQUIRE(d->type == IRR_F32 ? low <= high : whole_low < whole_high,
                "there are no numbers from %g up to %g", low, high);
    d->low = (float)low;
    d->range = (float)high - (float)low;
    d->whole_low = (uint64_t)whole_low;
    d->whole_range = (uint64_t)whole_high - (uint64_t)whole_low;
    d->words = d->type != IRR_F32 && d->whole_range > UINT32_MAX ? 2 : 1;
    return IRR_OK;
}

/* Turns a batch of words into numbers, as far as the output goes. */
static void store_batch(const drawing *d, int64_t batch, const uint32_t *words, int length,
                        bool high_word_first) {
    const int64_t size = length / d->words, first = batch * size, count = irr_min(size, d->count - first);
    if (d->type == IRR_F32) {
        d->kernels->spread(words, d->mantissa_bits, d->low, d->range, (float *)d->dst + first, count);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits =
            d->words == 1 ? words[i]
                          : (uint64_t)words[2 * i + !high_word_first] << 32 | words[2 * i + high_word_first];
        irr_store_integer(d->type, d->dst, first + i, (int64_t)(bits % d->whole_range + d->whole_low));
    }
}

static void draw_batches(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const drawing *d = argument;
    uint32_t words[IRR_PHILOX_WORDS];
    for (int64_t batch = begin; batch < end; batch++) {
        d->kernels->philox(d->seeds.global, d->seeds.layer,
                           d->first_block + (uint64_t)batch * IRR_PHILOX_BLOCKS, words);
        store_batch(d, batch, words, IRR_PHILOX_WORDS, false);
    }
}

static void draw_in_turn(const drawing *d) {
    uint32_t state[IRR_TWISTER_WORDS], words[IRR_TWISTER_WORDS];
    irr_twister_seed(state, (uint32_t)d->seeds.global);
    for (int64_t batch = 0; batch * IRR_TWISTER_WORDS < d->count * d->words; batch++) {
        d->kernels->twist(state, words);
        store_batch(d, batch, words, IRR_TWISTER_WORDS, true);
    }
}

/* As in OpenVINO, seeded Philox goes on where its last call stopped, and a seeded twister starts again. */
static irr_status run_uniform(const irr_call *call) {
    const uniform_params *params = call->node->params;
    const irr_value *y = call->node->out[0];
    drawing d = {.kernels = IRR_KERNELS_FOR(irr_random_kernels, irr_node_features(call->node)),
                 .seeds = params->seeds,
                 .type = y->type,
                 .dst = call->out[0],
                 .count = irr_count(y),
                 .mantissa_bits = params->alignment == PYTORCH ? 24 : 23};
    IRR_TRY(read_range(call, &d));
    IRR_TRY(irr_seeds_settle(&d.seeds));
    if (irr_is_seeded(params->seeds) && params->alignment == PYTORCH) {
        draw_in_turn(&d);
        return IRR_OK;
    }
    if (irr_is_seeded(params->seeds))
        IRR_TRY(
            irr_counter_advance(call->run, params->key, (uint64_t)d.count * BLOCKS_RESERVED, &d.first_block));
    irr_parallel(call, irr_ceil_div(d.count * d.words, IRR_PHILOX_WORDS), 2 * IRR_PHILOX_WORDS, draw_batches,
                 &d);
    return IRR_OK;
}

const irr_op irr_uniform_ops[] = {
    {.type = "RandomUniform",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(uniform_params),
     .flags = IRR_OP_RANDOM,
     .infer = infer_uniform,
     .reference = run_uniform},
    {0},
};
