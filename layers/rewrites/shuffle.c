/* Pixel and channel shuffles that are spelt Reshape, Transpose, Reshape become one layer, which can work on
 * channels-last tensors. */
#include "layers/common/view.h"
#include "layers/rewrites/patterns.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct spelling {
    const char *type, *key, *mode;
    /* The split shape. N, C, H, W: the input's; b: the block; c, h, w: what is left of C, H, W beside blocks.
     */
    const char *split;
    int order[6];
} spelling;

static const spelling spellings[] = {
    {"DepthToSpace", "block_size", "depth_first", "NcbbHW", {0, 1, 4, 2, 5, 3}},
    {"DepthToSpace", "block_size", "blocks_first", "NbbcHW", {0, 3, 4, 1, 5, 2}},
    {"SpaceToDepth", "block_size", "depth_first", "NChbwb", {0, 1, 3, 5, 2, 4}},
    {"SpaceToDepth", "block_size", "blocks_first", "NChbwb", {0, 3, 5, 1, 2, 4}},
    {"ShuffleChannels", "group", "", "NbcHW", {0, 2, 1, 3, 4}},
    {"ShuffleChannels", "group", "", "Nbcp", {0, 2, 1, 3}}, /* p: all the pixels */
};

/* The block size if the transpose is so spelt, else 0. */
static int64_t block_of(const spelling *s, const irr_value *x, const irr_node *transpose) {
    const irr_value *split = transpose->in[0];
    if (split->rank != (int)strlen(s->split) ||
        memcmp(irr_transpose_order(transpose), s->order, split->rank * sizeof(int)) != 0)
        return 0;
    static const char letters[] = "NCHWbhwp";
    const int64_t block = split->dims[strchr(s->split, 'b') - s->split], *dims = x->dims;
    const int64_t sizes[] = {dims[0], dims[1],         dims[2],         dims[3],
                             block,   dims[2] / block, dims[3] / block, dims[2] * dims[3]};
    for (int axis = 0; axis < split->rank; axis++) {
        const char *letter = strchr(letters, s->split[axis]); /* c follows from the others */
        if (letter && split->dims[axis] != sizes[letter - letters])
            return 0;
    }
    return block;
}

irr_status irr_rewrite_shuffle(irr_node *node) {
    const irr_node *transpose = irr_only_reshapes(node) ? irr_made_by(node->in[0], "Transpose") : NULL;
    const irr_node *split = transpose ? irr_made_by(transpose->in[0], "Reshape") : NULL;
    if (!split || split->in[0]->rank != 4 || node->out[0]->rank != 4 || !irr_count(node->out[0]) ||
        node->in[0]->use_count != 1 || split->out[0]->use_count != 1)
        return IRR_OK;
    for (const spelling *s = spellings; s < spellings + IRR_LENGTH(spellings); s++) {
        const int64_t block = block_of(s, split->in[0], transpose);
        if (block < 2)
            continue;
        char size[24];
        (void)snprintf(size, sizeof size, "%" PRId64, block);
        irr_value *result;
        IRR_TRY(irr_insert_layer(node, s->type, (const char *const[]){s->key, size, "mode", s->mode, NULL}, 1,
                                 split->in, &result));
        if (irr_same_shape(result, node->out[0])) /* else the new node is swept away */
            irr_replace_node(node, result);
        break;
    }
    return IRR_OK;
}
