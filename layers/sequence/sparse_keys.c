/* QSAPrepare: appends to the keys of earlier blocks those of the blocks that new tokens complete. Such a key
 * is the mean of its tokens' keys, normalised, and rotated as its first token. The open block is handed to
 * the next run. */
#include "layers/product/product.h"
#include "layers/sequence/key_blocks.h"

#include <math.h>

enum { KEYS, PAST_BLOCKS, LENGTHS, COSINES, SINES, GAINS, PAST_OPEN_KEYS, PAST_OPEN_ANGLES };
enum { BLOCKS, OPEN_KEYS, OPEN_ANGLES };

typedef struct prepare_params {
    int64_t key_block;
    int64_t rotated; /* how many of a key's numbers are; 0 for none */
    float epsilon;
} prepare_params;

static irr_status check_rotation(const irr_node *node, prepare_params *p) {
    const int64_t *keys = node->in[KEYS]->dims;
    const irr_value *cosines = node->in[COSINES];
    if (!irr_count(cosines) && !irr_count(node->in[PAST_OPEN_ANGLES]))
        return IRR_OK;
    p->rotated = cosines->dims[2];
    for (int port = COSINES; port <= SINES; port++)
        IRR_TRY(irr_expect_shape(node, port, 3,
                                 (int64_t[]){cosines->dims[0] == 1 ? 1 : keys[0], keys[1], p->rotated}));
    IRR_REQUIRE(p->rotated % 2 == 0 && p->rotated <= keys[2], "the cosines %s do not suit the keys %s",
                IRR_SHAPE_TEXT(cosines), IRR_SHAPE_TEXT(node->in[KEYS]));
    return irr_expect_shape(node, PAST_OPEN_ANGLES, 2, (int64_t[]){keys[0], 2 * p->rotated});
}

static irr_status infer_prepare(irr_node *node) {
    prepare_params *p = node->params;
    const int64_t *keys = node->in[KEYS]->dims;
    p->epsilon = 1e-6F;
    IRR_TRY(irr_attr_key_block(node, &p->key_block));
    IRR_TRY(irr_attr_float(node, "epsilon", &p->epsilon));
    IRR_TRY(irr_require_floats(node->in[KEYS], 3, "the keys"));
    for (int port = PAST_BLOCKS; port < node->input_count; port++)
        IRR_TRY(port == LENGTHS ? irr_expect_key_lengths(node, port) : irr_expect_float(node, port));
    IRR_TRY(irr_expect_shape(node, PAST_BLOCKS, 3,
                             (int64_t[]){keys[0], node->in[PAST_BLOCKS]->dims[1], keys[2]}));
    IRR_TRY(irr_expect_shape(node, PAST_OPEN_KEYS, 3, (int64_t[]){keys[0], p->key_block - 1, keys[2]}));
    if (irr_count(node->in[GAINS]))
        IRR_TRY(irr_expect_shape(node, GAINS, 1, &keys[2]));
    IRR_TRY(check_rotation(node, p));
    node->out[BLOCKS]->type = IRR_F32;
    node->out[BLOCKS]->sized_at_run_time = true;
    IRR_TRY(irr_value_set(node->out[OPEN_KEYS], IRR_F32, 3, node->in[PAST_OPEN_KEYS]->dims));
    return irr_value_set(node->out[OPEN_ANGLES], IRR_F32, 2, (int64_t[]){keys[0], 2 * p->rotated});
}

/* The tokens of one sequence that are in no block key yet: `carried` from the open block, then the new ones.
 */
typedef struct pending {
    const irr_call *call;
    int64_t sequence, carried, first_new;
} pending;

static const float *key_of(const pending *tokens, int64_t token) {
    const int port = token < tokens->carried ? PAST_OPEN_KEYS : KEYS;
    const int64_t *dims = tokens->call->node->in[port]->dims;
    const int64_t row = port == KEYS ? tokens->first_new + token - tokens->carried : token;
    return (const float *)tokens->call->in[port] + (tokens->sequence * dims[1] + row) * dims[2];
}

/* The cosines or the sines of the first token of a block. */
static const float *angles_of(const pending *tokens, int port, int64_t token) {
    const int64_t *dims = tokens->call->node->in[port]->dims;
    if (token < tokens->carried)
        return (const float *)tokens->call->in[PAST_OPEN_ANGLES] +
               (2 * tokens->sequence + port - COSINES) * dims[2];
    return (const float *)tokens->call->in[port] +
           (tokens->sequence % dims[0] * dims[1] + tokens->first_new + token - tokens->carried) * dims[2];
}

/* `key` arrives as zeros. */
static void make_block_key(const pending *tokens, int64_t first, float *key) {
    const irr_call *call = tokens->call;
    const prepare_params *p = call->node->params;
    const int64_t width = call->node->in[KEYS]->dims[2], gains = irr_count(call->node->in[GAINS]),
                  half = p->rotated / 2;
    for (int64_t token = first; token < first + p->key_block; token++)
        irr_add_multiple(key, 1 / (float)p->key_block, key_of(tokens, token), width);
    double squares = 0;
    for (int64_t i = 0; i < gains; i++)
        squares += key[i] * key[i];
    const float factor = 1 / sqrtf((float)squares / (float)width + p->epsilon);
    for (int64_t i = 0; i < gains; i++)
        key[i] *= factor * ((const float *)call->in[GAINS])[i];
    if (!half)
        return;
    const float *cosines = angles_of(tokens, COSINES, first), *sines = angles_of(tokens, SINES, first);
    for (int64_t i = 0; i < half; i++) {
        const float low = key[i], high = key[half + i];
        key[i] = low * cosines[i] - high * sines[i];
        key[half + i] = high * cosines[half + i] + low * sines[half + i];
    }
}

static void prepare_sequence(const irr_call *call, int64_t sequence, float *blocks) {
    const prepare_params *p = call->node->params;
    const int64_t *keys = call->node->in[KEYS]->dims, length = irr_key_length(call, LENGTHS, sequence);
    const int64_t past = irr_max(length - keys[1], 0), kept = past / p->key_block,
                  count = length - kept * p->key_block;
    const pending tokens = {call, sequence, past % p->key_block, keys[1] - (length - past)};
    const size_t row_bytes = (size_t)keys[2] * sizeof(float);
    if (kept)
        memcpy(blocks,
               (const float *)call->in[PAST_BLOCKS] +
                   sequence * call->node->in[PAST_BLOCKS]->dims[1] * keys[2],
               (size_t)kept * row_bytes);
    int64_t first = 0;
    for (; first + p->key_block <= count; first += p->key_block)
        make_block_key(&tokens, first, blocks + (kept + first / p->key_block) * keys[2]);
    for (int64_t token = first; token < count; token++)
        memcpy((float *)call->out[OPEN_KEYS] + (sequence * (p->key_block - 1) + token - first) * keys[2],
               key_of(&tokens, token), row_bytes);
    for (int port = COSINES; port <= SINES && p->rotated && first < count; port++)
        memcpy((float *)call->out[OPEN_ANGLES] + (2 * sequence + port - COSINES) * p->rotated,
               angles_of(&tokens, port, first), (size_t)p->rotated * sizeof(float));
}

static void clear(void *data, int64_t bytes) {
    if (bytes)
        memset(data, 0, (size_t)bytes);
}

/* The shorter sequences of a batch end in zeros. */
static irr_status run_prepare(const irr_call *call) {
    const irr_node *node = call->node;
    const int64_t *keys = node->in[KEYS]->dims, size = ((const prepare_params *)node->params)->key_block;
    int64_t dims[] = {keys[0], 0, keys[2]};
    void *blocks;
    IRR_TRY(irr_check_key_lengths(call, LENGTHS,
                                  irr_size_mul(node->in[PAST_BLOCKS]->dims[1] + 1, size) - 1 + keys[1]));
    for (int64_t i = 0; i < irr_count(node->in[LENGTHS]); i++)
        dims[1] = irr_max(dims[1], irr_key_length(call, LENGTHS, i) / size);
    IRR_TRY(irr_call_resize(call, BLOCKS, 3, dims, 0, &blocks));
    clear(blocks, irr_dims_product(dims, 0, 3) * (int64_t)sizeof(float));
    for (int port = OPEN_KEYS; port <= OPEN_ANGLES; port++)
        clear(call->out[port], irr_bytes(node->out[port]));
    for (int64_t sequence = 0; keys[2] && sequence < keys[0]; sequence++)
        prepare_sequence(call, sequence, (float *)blocks + sequence * dims[1] * dims[2]);
    return IRR_OK;
}

const irr_op irr_sparse_keys_ops[] = {
    {.type = "QSAPrepare",
     .min_inputs = 8,
     .max_inputs = 8,
     .min_outputs = 3,
     .max_outputs = 3,
     .params_size = sizeof(prepare_params),
     .flags = IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer_prepare,
     .reference = run_prepare},
    {0},
};
