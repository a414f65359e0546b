#include "layers/elementwise/map.h"
#include "layers/common/conversion.h"
#include "layers/kernels/copy.h"
#include "layers/kernels/elementwise/convert.h"

#include <string.h>

enum { RESULT, MOST_VIEWS = 4 };
enum { CHUNK_BYTES = 4096, PATTERN = 16, SHORT_ROW = 8, LONG_ROW = 256 };

/* With room for a pattern that starts at the last element. */
typedef struct buffer {
    _Alignas(64) char bytes[CHUNK_BYTES + PATTERN];
} buffer;

typedef struct map_job {
    const irr_node *node;
    const irr_map *map;
    irr_map_fn *kernel;
    int views;
    irr_type stored[MOST_VIEWS], lanes[MOST_VIEWS];
    int64_t sizes[MOST_VIEWS]; /* of a stored element */
} map_job;

/* The part of one view that a chunk covers. */
typedef struct rectangle {
    char *data;
    int64_t rows, length, row_stride, step, size;
} rectangle;

static bool is_dense(const rectangle *r) {
    return (r->step == 1 || r->length == 1) && (r->rows == 1 || r->row_stride == r->length);
}

static void copy_rows(const map_job *job, const rectangle *r, const char *src, int64_t src_stride, char *dst,
                      int64_t dst_stride) {
    if (r->size == sizeof(float)) {
        IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(job->node))
            ->copy(&(irr_copy_rows){(const float *)src, (float *)dst, src_stride, dst_stride, r->rows,
                                    r->length});
        return;
    }
    for (int64_t row = 0; row < r->rows; row++)
        memcpy(dst + row * dst_stride * r->size, src + row * src_stride * r->size,
               (size_t)(r->length * r->size));
}

/* For a step of 0. Each row may spill into the next. */
static inline __attribute__((always_inline)) void spread_rows(rectangle r, int64_t size, char *dst) {
    for (int64_t row = 0; row < r.rows; row++, dst += r.length * size) {
        uint64_t element = 0;
        memcpy(&element, r.data + row * r.row_stride * size, (size_t)size);
        element *= UINT64_MAX / (UINT64_MAX >> (64 - 8 * size));
        const uint64_t pattern __attribute__((vector_size(PATTERN))) = {element, element};
        for (int64_t at = 0; at < r.length * size; at += PATTERN)
            memcpy(dst + at, &pattern, PATTERN);
    }
}

static void make_dense(const map_job *job, rectangle r, char *dst) {
    const int64_t row_bytes = r.length * r.size, bytes = r.rows * row_bytes;
    if (is_dense(&r)) {
        memcpy(dst, r.data, (size_t)bytes);
        return;
    }
    if (r.row_stride == 0)
        r.rows = 1;
    if (r.step)
        copy_rows(job, &r, r.data, r.row_stride, dst, r.length);
    else if (r.size == sizeof(float) && r.length > PATTERN)
        IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(job->node))
            ->fill(&(irr_copy_rows){(const float *)r.data, (float *)dst, r.row_stride, r.length, r.rows,
                                    r.length});
    else if (r.size == sizeof(float))
        spread_rows(r, sizeof(float), dst);
    else if (r.size == 1)
        spread_rows(r, 1, dst);
    else
        spread_rows(r, r.size, dst);
    for (int64_t done = r.rows * row_bytes; done < bytes; done *= 2)
        memcpy(dst + done, dst, (size_t)irr_min(done, bytes - done));
}

/* Returns `padded` lanes of operand k: where they lie, or in `own`. */
static const void *fetch(const map_job *job, int k, const rectangle *r, int64_t padded, buffer *own,
                         buffer *spare) {
    const bool converts = job->stored[k] != job->lanes[k];
    const int64_t count = r->rows * r->length;
    char *dense = r->data;
    if (!is_dense(r) || count < padded) {
        dense = converts ? spare->bytes : own->bytes;
        make_dense(job, *r, dense);
        memset(dense + count * r->size, 0, (size_t)((padded - count) * r->size));
    }
    if (!converts)
        return dense;
    irr_convert_run(job->node, job->stored[k], dense, job->lanes[k], own->bytes, padded);
    return own->bytes;
}

typedef struct extent {
    const char *data;
    int64_t count, length;
} extent;

/* The chunks of one block. */
typedef struct staging {
    buffer own[MOST_VIEWS], spare;
    extent held[MOST_VIEWS]; /* what span.in has, which a broadcast operand needs again and again */
    irr_span span;
} staging;

static void map_chunk(const map_job *job, const rectangle *parts, staging *s) {
    const rectangle *result = &parts[RESULT];
    const int64_t count = result->rows * result->length, padded = irr_round_up(count, IRR_PACKET);
    for (int k = 1; k < job->views; k++) {
        extent *held = &s->held[k];
        if (parts[k].data != held->data || count != held->count || parts[k].length != held->length) {
            s->span.in[k - 1] = fetch(job, k, &parts[k], padded, &s->own[k], &s->spare);
            *held = (extent){parts[k].data, count, parts[k].length};
        }
    }
    const bool whole = is_dense(result) && count == padded,
               converts = job->stored[RESULT] != job->lanes[RESULT];
    char *dense = whole ? result->data : s->spare.bytes;
    s->span.dst = converts ? s->own[RESULT].bytes : dense;
    s->span.count = padded;
    job->kernel(job->map->operation, &s->span);
    if (converts)
        irr_convert_run(job->node, job->lanes[RESULT], s->span.dst, job->stored[RESULT], dense, padded);
    if (!whole)
        copy_rows(job, result, dense, result->length, result->data, result->row_stride);
}

static void map_block(const void *argument, const irr_block *block) {
    const map_job *job = argument;
    int64_t widest = irr_type_size(job->lanes[RESULT]);
    for (int k = 0; k < job->views; k++)
        widest = irr_max(widest, job->sizes[k]);
    const int64_t chunk = CHUNK_BYTES / widest;
    const int64_t width = irr_min(block->length, chunk);
    /* So many rows make whole packets. */
    const int64_t unit = IRR_PACKET / irr_min(width & -width, IRR_PACKET), most = chunk / width;
    const int64_t height = most >= unit ? most / unit * unit : most;
    rectangle parts[MOST_VIEWS] = {0};
    staging s;
    memset(s.held, 0, sizeof s.held);
    s.span = (irr_span){.parameters = {job->map->parameters[0], job->map->parameters[1]},
                        .second_is_uniform =
                            job->views > 2 && !block->step[2] && (block->rows == 1 || !block->row_stride[2])};
    for (int64_t row = 0; row < block->rows; row += height)
        for (int64_t i = 0; i < block->length; i += width) {
            for (int k = 0; k < job->views; k++)
                parts[k] = (rectangle){(char *)block->data[k] +
                                           (row * block->row_stride[k] + i * block->step[k]) * job->sizes[k],
                                       irr_min(height, block->rows - row),
                                       irr_min(width, block->length - i),
                                       block->row_stride[k],
                                       block->step[k],
                                       job->sizes[k]};
            map_chunk(job, parts, &s);
        }
}

/* Plain arithmetic on floats has a kernel that reads rows where they lie. That is quicker, unless they are
 * short and cheap to string together. */
static void arithmetic_block(const void *argument, const irr_block *block) {
    const map_job *job = argument;
    bool strung = block->length < SHORT_ROW && block->rows >= IRR_PACKET;
    for (int k = 0; k < job->views; k++)
        strung &= !block->step[k] || !block->row_stride[k] || block->row_stride[k] == block->length;
    if (strung) {
        map_block(job, block);
        return;
    }
    IRR_KERNELS_FOR(irr_arithmetic_kernels, irr_node_features(job->node))
        ->apply((irr_arithmetic)job->map->operation,
                &(irr_arithmetic_rows){.a = block->data[1],
                                       .b = block->data[2],
                                       .dst = block->data[RESULT],
                                       .a_stride = block->row_stride[1],
                                       .b_stride = block->row_stride[2],
                                       .dst_stride = block->row_stride[RESULT],
                                       .a_step = block->step[1],
                                       .b_step = block->step[2],
                                       .rows = block->rows,
                                       .length = block->length});
}

/* Long rows of floats become bytes in one pass, if each is multiplied by one number or has one added. */
static void picture_block(const void *argument, const irr_block *block) {
    const map_job *job = argument;
    const int row_port = block->step[1] ? 1 : 2, number_port = 3 - row_port;
    if (block->length < LONG_ROW || block->step[RESULT] != 1 || block->step[row_port] != 1 ||
        block->step[number_port]) {
        map_block(job, block);
        return;
    }
    const bool scales = job->map->operation == IRR_MAP_MULTIPLY;
    for (int64_t row = 0; row < block->rows; row++) {
        const float number = ((const float *)block->data[number_port])[row * block->row_stride[number_port]];
        IRR_KERNELS_FOR(irr_convert_kernels, irr_node_features(job->node))
            ->scale_to_bytes((const float *)block->data[row_port] + row * block->row_stride[row_port],
                             scales ? number : 1, scales ? 0 : number,
                             (uint8_t *)block->data[RESULT] + row * block->row_stride[RESULT], block->length);
    }
}

static irr_type operand_type(const irr_node *node) {
    return node->in[((const irr_map *)node->params)->operands.count - 1]->type;
}

static double cycles_of(irr_operation operation) {
    if (operation == IRR_MAP_POWER || operation >= IRR_MAP_SOFT_PLUS)
        return 2;
    return operation >= IRR_MAP_SQRT || (operation >= IRR_MAP_MOD && operation <= IRR_MAP_FLOOR_DIVIDE) ? 1
                                                                                                        : 0;
}

static bool gives_truth(irr_operation operation) {
    return (operation >= IRR_MAP_EQUAL && operation <= IRR_MAP_LOGICAL_XOR) ||
           operation == IRR_MAP_CLASSIFY || operation == IRR_MAP_LOGICAL_NOT;
}

/* Any byte but 0 is a true boolean, which only the logical operations allow for. */
static bool stays_in_bytes(const irr_node *node) {
    const irr_map *map = node->params;
    const irr_operation operation = map->operation;
    for (int k = 0; k < map->operands.count; k++)
        if (irr_type_size(node->in[k]->type) > 1)
            return false;
    if (map->converts || operation == IRR_MAP_LOGICAL_NOT ||
        (operation >= IRR_MAP_LOGICAL_AND && operation <= IRR_MAP_LOGICAL_XOR))
        return !map->converts;
    return operand_type(node) != IRR_BOOL &&
           (operation <= IRR_MAP_SUBTRACT || operation == IRR_MAP_MAXIMUM || operation == IRR_MAP_MINIMUM ||
            (operation >= IRR_MAP_EQUAL && operation <= IRR_MAP_BITWISE_XOR) || operation == IRR_MAP_SELECT);
}

static irr_status run_bytes(const irr_call *call) {
    const irr_node *node = call->node;
    irr_map map = *(const irr_map *)node->params;
    map.parameters[0] = operand_type(node) == IRR_I8 ? 0x80 : 0;
    map_job job = {.node = node,
                   .map = &map,
                   .views = map.operands.count + 1,
                   .kernel = IRR_KERNELS_FOR(irr_integer_map_kernels, irr_node_features(node))->bytes};
    for (int k = 0; k < job.views; k++) {
        job.stored[k] = job.lanes[k] = IRR_U8;
        job.sizes[k] = 1;
    }
    return irr_elementwise_run(call, 0, map_block, &job);
}

static irr_status run_map(const irr_call *call) {
    const irr_node *node = call->node;
    const irr_map *map = node->params;
    if (stays_in_bytes(node))
        return run_bytes(call);
    /* Select moves the bits of floats. */
    const irr_type floats = map->operation == IRR_MAP_SELECT ? IRR_I32 : IRR_F32;
    const irr_type lanes = operand_type(node) == IRR_F32 ? floats : irr_lane_type(operand_type(node));
    map_job job = {
        .node = node, .map = map, .kernel = irr_map_kernel(node, lanes), .views = map->operands.count + 1};
    for (int k = 0; k < job.views; k++) {
        const irr_type type = k == RESULT ? node->out[0]->type : node->in[k - 1]->type;
        job.stored[k] = type == IRR_F32 ? floats : type;
        job.lanes[k] = lanes == IRR_F32 && k == RESULT && gives_truth(map->operation) ? IRR_I32 : lanes;
        job.sizes[k] = irr_type_size(type);
    }
    const bool arithmetic = lanes == IRR_F32 && !map->converts && map->operation <= IRR_MAP_PRELU;
    const bool picture = lanes == IRR_F32 && job.stored[RESULT] == IRR_U8 && job.stored[1] == IRR_F32 &&
                         job.stored[2] == IRR_F32 &&
                         (map->operation == IRR_MAP_ADD || map->operation == IRR_MAP_MULTIPLY);
    return irr_elementwise_run(call, cycles_of(map->operation),
                               arithmetic ? arithmetic_block
                               : picture  ? picture_block
                                          : map_block,
                               &job);
}

static bool has_kernel(irr_operation operation, irr_type type) {
    if (type == IRR_F32)
        return operation != IRR_MAP_NONE && operation != IRR_MAP_LOGICAL_NOT;
    if (type == IRR_U64) /* those that do not ask for a sign */
        return operation == IRR_MAP_SELECT || (operation >= IRR_MAP_ADD && operation <= IRR_MAP_MULTIPLY) ||
               (operation >= IRR_MAP_BITWISE_AND && operation <= IRR_MAP_LEFT_SHIFT);
    return operation != IRR_MAP_NONE && operation != IRR_MAP_POWER && operation < IRR_MAP_CLASSIFY;
}

void irr_map_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl vector = {.name = "elementwise", .run = run_map, .pitched = true};
    static const irr_impl scalar = {.name = "elementwise-scalar", .run = irr_run_reference, .pitched = true};
    const irr_operation operation = ((const irr_map *)node->params)->operation;
    if (has_kernel(operation, operand_type(node)))
        irr_elementwise_offer(node, offers, &vector, cycles_of(operation));
    else
        irr_elementwise_offer(node, offers, &scalar, 20);
}

bool irr_map_take_conversion(irr_node *node) {
    irr_map *map = node->params;
    if (node->op->offer != irr_map_offer || map->converts || map->operation == IRR_MAP_SELECT ||
        !has_kernel(map->operation, operand_type(node)))
        return false;
    map->converts = gives_truth(map->operation) || irr_lane_type(node->out[0]->type) == node->out[0]->type;
    return map->converts;
}
