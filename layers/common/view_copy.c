/* The strided copy behind every layer that only moves elements. */
#include "layers/common/conversion.h"
#include "layers/common/view.h"
#include "layers/kernels/copy.h"

#include <string.h>

enum { DST, SRC };
enum {
    TRANSPOSE_ROWS = 64,
    SHORT_ROW_BYTES = 8,
    LONG_ROW_FLOATS = 512,
    WIDENED = 4096,
    SHORT_RUN = 16,
    SMALL_BLOCK = 36
};

static irr_copy_rows rows_of(const irr_block *block, int64_t src_stride) {
    return (irr_copy_rows){block->data[SRC],       block->data[DST], src_stride,
                           block->row_stride[DST], block->rows,      block->length};
}

static void transpose_block(const void *kernels, const irr_block *block) {
    const irr_copy_rows rows = rows_of(block, block->step[SRC]);
    ((const irr_copy_kernels *)kernels)->transpose(&rows);
}

static void short_rows_block(const void *kernels, const irr_block *block) {
    const irr_copy_rows rows = rows_of(block, block->row_stride[SRC]);
    ((const irr_copy_kernels *)kernels)->copy(&rows);
}

static void fill_block(const void *kernels, const irr_block *block) {
    const irr_copy_rows rows = rows_of(block, block->row_stride[SRC]);
    ((const irr_copy_kernels *)kernels)->fill(&rows);
}

static void long_rows_block(const void *element_size, const irr_block *block) {
    const int64_t size = *(const int64_t *)element_size;
    for (int64_t row = 0; row < block->rows; row++)
        memcpy((char *)block->data[DST] + row * block->row_stride[DST] * size,
               (const char *)block->data[SRC] + row * block->row_stride[SRC] * size, block->length * size);
}

static void fill_bytes_block(const void *argument, const irr_block *block) {
    (void)argument;
    for (int64_t row = 0; row < block->rows; row++)
        memset((char *)block->data[DST] + row * block->row_stride[DST],
               ((const uint8_t *)block->data[SRC])[row * block->row_stride[SRC]], (size_t)block->length);
}

static inline __attribute__((always_inline)) void copy_elements(irr_block block, int64_t size) {
    if (block.length * size <= SHORT_ROW_BYTES && block.rows > block.length) /* the long loop goes inside */
        block = (irr_block){block.length,
                            block.rows,
                            {block.data[DST], block.data[SRC]},
                            {block.step[DST], block.step[SRC]},
                            {block.row_stride[DST], block.row_stride[SRC]},
                            NULL};
    for (int64_t row = 0; row < block.rows; row++) {
        char *dst = (char *)block.data[DST] + row * block.row_stride[DST] * size;
        const char *src = (const char *)block.data[SRC] + row * block.row_stride[SRC] * size;
        for (int64_t i = 0; i < block.length; i++)
            memcpy(dst + i * block.step[DST] * size, src + i * block.step[SRC] * size, size);
    }
}

static void elements_block(const void *element_size, const irr_block *block) {
    switch (*(const int64_t *)element_size) {
    case 1:
        copy_elements(*block, 1);
        break;
    case 2:
        copy_elements(*block, 2);
        break;
    case 4:
        copy_elements(*block, 4);
        break;
    default:
        copy_elements(*block, 8);
    }
}

typedef struct narrow_job {
    const irr_node *node;
    int64_t size;
} narrow_job;

/* Runs of the usual length are copied without a call. */
static void copy_runs(char *dst, int64_t dst_stride, const char *src, int64_t src_stride, int64_t count,
                      int64_t bytes) {
    for (int64_t run = 0; run < count; run++)
        if (bytes == TRANSPOSE_ROWS)
            memcpy(dst + run * dst_stride, src + run * src_stride, TRANSPOSE_ROWS);
        else
            memcpy(dst + run * dst_stride, src + run * src_stride, (size_t)bytes);
}

/* Elements of 8 or 16 bits are widened for the kernel, unless their runs are too short to repay it. */
static void narrow_transpose_block(const void *argument, const irr_block *block) {
    const narrow_job *job = argument;
    const int64_t rows = block->rows, length = block->length;
    if ((rows < SHORT_RUN && block->step[SRC] != rows) ||
        (length < SHORT_RUN && block->row_stride[DST] != length)) {
        elements_block(&job->size, block);
        return;
    }
    const int64_t size = job->size;
    const irr_type type = size == 1 ? IRR_U8 : IRR_U16;
    const bool src_dense = block->step[SRC] == rows, dst_dense = block->row_stride[DST] == length;
    _Alignas(64) float wide[2][WIDENED];
    if (!src_dense)
        copy_runs((char *)wide[DST], rows * size, block->data[SRC], block->step[SRC] * size, length,
                  rows * size);
    irr_convert_run(job->node, type, src_dense ? block->data[SRC] : wide[DST], IRR_I32, wide[SRC],
                    rows * length);
    IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(job->node))
        ->transpose(&(irr_copy_rows){wide[SRC], wide[DST], rows, length, rows, length});
    irr_convert_run(job->node, IRR_I32, wide[DST], type, dst_dense ? block->data[DST] : wide[SRC],
                    rows * length);
    if (!dst_dense)
        copy_runs(block->data[DST], block->row_stride[DST] * size, (char *)wide[SRC], length * size, rows,
                  length * size);
}

/* Makes the axis along which the source is contiguous the last but one, if there is such an axis. */
static bool expose_transpose(irr_view *views) {
    const int rows = views->rank - 2;
    int found = rows, order[IRR_VIEW_AXES];
    while (found >= 0 && (views[SRC].strides[found] != 1 || views[SRC].dims[found] == 1))
        found--;
    if (found < 0)
        return false;
    for (int axis = 0; axis < views->rank; axis++)
        order[axis] = axis == rows ? found : axis + (axis >= found && axis < rows);
    irr_view_permute(&views[DST], order);
    irr_view_permute(&views[SRC], order);
    return true;
}

/* A walk pays for each block. If the last two axes hold only a few elements, a longer one before them goes
 * last. */
static bool avoid_small_blocks(irr_view *views) {
    const int last = views->rank - 1;
    const int64_t *dims = views->dims;
    int longest = 0, order[IRR_VIEW_AXES];
    for (int axis = 1; axis < last - 1; axis++)
        longest = dims[axis] >= dims[longest] ? axis : longest;
    if (last < 2 || dims[last] * dims[last - 1] > SMALL_BLOCK || dims[longest] <= SMALL_BLOCK)
        return false;
    for (int axis = 0; axis <= last; axis++)
        order[axis] = axis == last ? longest : axis + (axis >= longest);
    irr_view_permute(&views[DST], order);
    irr_view_permute(&views[SRC], order);
    return true;
}

/* Likewise, a few short rows give way to the axis before them if that is longer. */
static void prefer_more_rows(irr_view *views) {
    const int rows = views->rank - 2;
    const int64_t *dims = views->dims;
    int order[IRR_VIEW_AXES];
    if (rows < 1 || dims[rows] * dims[rows + 1] >= LONG_ROW_FLOATS / 2 || dims[rows - 1] <= dims[rows])
        return;
    for (int axis = 0; axis < views->rank; axis++)
        order[axis] = axis == rows ? rows - 1 : axis == rows - 1 ? rows : axis;
    irr_view_permute(&views[DST], order);
    irr_view_permute(&views[SRC], order);
}

void irr_view_copy(const irr_call *call, const irr_view *dst, const irr_view *src) {
    const int64_t size = irr_type_size(dst->type);
    if (irr_view_count(dst) == 0 || dst->data + dst->offset * size == src->data + src->offset * size)
        return;
    irr_view views[] = {*dst, *src};
    irr_views_simplify(views, 2);
    const int last = views->rank - 1;
    const int64_t length = views->dims[last], src_step = views[SRC].strides[last];
    const bool dense = views[DST].strides[last] == 1, vectors = dense && size == sizeof(float);
    const irr_copy_kernels *kernels = IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(call->node));
    const narrow_job narrow = {call->node, size};
    if (vectors && (src_step == 0 || src_step == 1) && length >= SHORT_RUN)
        prefer_more_rows(views);

    irr_walk walk = {.views = views,
                     .count = 2,
                     .cycles = irr_cycles(call->node, (irr_work){.bytes = 2 * size}),
                     .argument = kernels};
    if (vectors && src_step == 1 && length < LONG_ROW_FLOATS) {
        walk.fn = short_rows_block;
    } else if (vectors && src_step == 0) {
        walk.fn = fill_block;
    } else if (dense && src_step == 0 && size == 1 && length > SHORT_ROW_BYTES) {
        walk.fn = fill_bytes_block;
    } else if (dense && src_step == 1 && length * size > SHORT_ROW_BYTES) {
        walk.fn = long_rows_block;
        walk.argument = &size;
    } else {
        const bool transposes = src_step != 1 && expose_transpose(views);
        walk.min_rows = transposes ? TRANSPOSE_ROWS : 0;
        walk.cycles = 1;
        walk.fn = transposes && vectors ? transpose_block : elements_block;
        walk.argument = transposes && vectors ? (const void *)kernels : &size;
        if (transposes && dense && size < (int64_t)sizeof(float)) {
            walk.grain = WIDENED;
            walk.fn = narrow_transpose_block;
            walk.argument = &narrow;
        }
        if (avoid_small_blocks(views)) {
            walk.min_rows = TRANSPOSE_ROWS;
            walk.fn = elements_block;
            walk.argument = &size;
        }
    }
    irr_walk_run(call, &walk);
}

double irr_view_copy_cost(const irr_node *node, const irr_view *dst, const irr_view *src) {
    irr_view views[] = {*dst, *src};
    irr_views_simplify(views, 2);
    const int last = views->rank - 1;
    const bool transposes = views[SRC].strides[last] > 1 && expose_transpose(views);
    const double count = (double)irr_view_count(dst), length = (double)views->dims[last];
    const double per_block = 60 / (length * (double)views->dims[last - 1]);
    return count * (irr_cycles(node, (irr_work){.bytes = 2 * irr_type_size(dst->type)}) + per_block +
                    (transposes ? 0.2 : 3 / length));
}

void irr_view_fill(const irr_call *call, const irr_view *dst, const void *element) {
    static const int64_t zero = 0;
    const irr_view src = irr_view_repeat(dst, element ? element : &zero);
    irr_view_copy(call, dst, &src);
}

irr_status irr_copy_input(const irr_call *call) {
    const irr_view dst = irr_output_view(call, 0), src = irr_view_of(call->node->out[0], call->in[0]);
    irr_view_copy(call, &dst, &src);
    return IRR_OK;
}

void irr_clear_tail(const irr_call *call) {
    const irr_value *value = call->node->out[0];
    const int block = irr_layout_block(value->layout);
    if (block == 1 || value->dims[1] % block == 0)
        return;
    const int64_t used = value->dims[1] % block;
    irr_view tail = irr_output_view(call, 0);
    irr_view_slice(&tail, 1, tail.dims[1] - 1, 1, 1);
    irr_view_slice(&tail, value->rank, used, block - used, 1);
    irr_view_fill(call, &tail, NULL);
}
