/* The words in which rules are written. Sizes and axes are i64. */
#ifndef IRR_PARSER_ONNX_TERMS_H
#define IRR_PARSER_ONNX_TERMS_H

#include "parser/onnx/lowering/call.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define layer(c, ...) irr_onnx_layer(c, 1, __VA_ARGS__)
#define RULE(name, function, least, ...)                                                                     \
    { .type = (name), .lower = (function), .min_inputs = (least), .max_inputs = __VA_ARGS__ }
#define END INT32_MAX /* of an axis */

static inline const char *truth(bool flag) {
    return flag ? "true" : "false";
}

static inline irr_type type_of(term x) {
    return irr_type_computed(x->type);
}

static inline const char *type_text(irr_type type) {
    return type == IRR_BOOL ? "boolean" : irr_type_name(type);
}

/* Whether the node names this output. */
static inline bool wanted(const onnx_call *c, int port) {
    return port < c->output_count && *c->node->outputs[port];
}

/* The rank of an input, by the file's word if it is not known otherwise; else IRR_DYNAMIC. */
static inline int input_rank(const onnx_call *c, int port) {
    return c->in[port]->rank != IRR_DYNAMIC ? c->in[port]->rank : c->declared_ranks[port];
}

/* ---- About the layer that was just added ---- */

static inline term typed(term x, irr_type type) {
    x->type = type;
    return x;
}

static inline term ranked(term x, int rank) {
    x->rank = rank >= 0 && rank <= IRR_MAX_RANK ? rank : IRR_DYNAMIC;
    for (int axis = 0; axis < x->rank; axis++)
        x->dims[axis] = IRR_DYNAMIC;
    return x;
}

static inline term with_real(onnx_call *c, term x, const char *key, float number) {
    return irr_emit_float_attribute(&c->emitter, x, key, number);
}

static inline term sibling(term x, int port) {
    return port < x->producer->output_count ? x->producer->out[port] : x;
}

/* ---- Constants ---- */

static inline term scalar(onnx_call *c, irr_type type, double number) {
    int64_t room = 0;
    irr_store_real(type, &room, 0, number);
    return irr_onnx_copied(c, type, -1, &room);
}

static inline term real(onnx_call *c, double number) {
    return scalar(c, IRR_F32, number);
}

static inline term whole(onnx_call *c, int64_t number) {
    return irr_onnx_copied(c, IRR_I64, -1, &number);
}

/* A scalar of the type of x. */
static inline term like(onnx_call *c, term x, double number) {
    return scalar(c, type_of(x), number);
}

#define LIST(c, ...) irr_onnx_copied(c, IRR_I64, IRR_INTS(__VA_ARGS__))

/* The number of elements of a constant; -1 for any other value. */
static inline int64_t known_count(term x) {
    const irr_value *stored = irr_onnx_stored(x);
    return stored ? irr_count(stored) : -1;
}

/* That of the file, for a constant or an input. */
static inline irr_type stored_type(term x) {
    return irr_onnx_stored(x) ? irr_onnx_stored(x)->type : x->type;
}

static inline bool known_scalar(term x, double *number) {
    return !irr_onnx_known(x, 1, number) && irr_onnx_known(x, 0, number);
}

/* True also for NULL. */
static inline bool is_zero(term x) {
    double number = 0;
    int64_t count = 0;
    while (number == 0 && irr_onnx_known(x, count, &number))
        count++;
    return !x || (count && number == 0);
}

/* The bytes of a constant as another type or shape. */
static inline term recast(onnx_call *c, term stored, irr_type type, int rank, const int64_t *dims) {
    irr_tensor tensor = {.type = type, .rank = rank, .data = (void *)stored->data};
    memcpy(tensor.dims, dims, (size_t)rank * sizeof *dims);
    if (irr_tensor_bytes(&tensor) != irr_bytes(stored))
        irr_onnx_invalid(c, "a constant is %s %s where %s %s is expected", irr_type_name(stored->type),
                         IRR_SHAPE_TEXT(stored), irr_type_name(type), IRR_SHAPE_TEXT(&tensor));
    return irr_onnx_borrowed(c, &tensor);
}

/* ---- Element-wise ---- */

static inline int rank_of(term x) {
    return x ? x->rank : IRR_DYNAMIC;
}

static inline term unary(onnx_call *c, const char *type, term x) {
    return ranked(layer(c, type, IRR_VALUES(x), NULL), rank_of(x));
}

static inline term cast(onnx_call *c, term x, irr_type type) {
    if (x && type_of(x) == type)
        return x;
    return ranked(typed(layer(c, "Convert", IRR_VALUES(x), "destination_type=%s", type_text(type)), type),
                  rank_of(x));
}

static inline int broadcast_rank(term a, term b) {
    return irr_min(rank_of(a), rank_of(b)) < 0 ? IRR_DYNAMIC : (int)irr_max(a->rank, b->rank);
}

static inline term binary(onnx_call *c, const char *type, term a, term b) {
    const char *division = strcmp(type, "Divide") ? "" : " m_pythondiv=false";
    return ranked(layer(c, type, IRR_VALUES(a, b), "auto_broadcast=numpy%s", division), broadcast_rank(a, b));
}

static inline term add(onnx_call *c, term a, term b) {
    return binary(c, "Add", a, b);
}

static inline term subtract(onnx_call *c, term a, term b) {
    return binary(c, "Subtract", a, b);
}

static inline term multiply(onnx_call *c, term a, term b) {
    return binary(c, "Multiply", a, b);
}

static inline term divide(onnx_call *c, term a, term b) {
    return binary(c, "Divide", a, b);
}

/* Either may be NULL. */
static inline term add_any(onnx_call *c, term a, term b) {
    return a && b ? add(c, a, b) : a ? a : b;
}

static inline term times(onnx_call *c, term x, double factor) {
    return factor == 1 ? x : multiply(c, x, like(c, x, factor));
}

static inline term plus(onnx_call *c, term x, double number) {
    return add(c, x, like(c, x, number));
}

static inline term compare(onnx_call *c, const char *type, term a, term b) {
    return typed(binary(c, type, a, b), IRR_BOOL);
}

static inline term choose(onnx_call *c, term condition, term yes, term no) {
    term result = layer(c, "Select", IRR_VALUES(condition, yes, no), "auto_broadcast=numpy");
    const int rank = irr_min(rank_of(condition), broadcast_rank(yes, no)) < 0
                         ? IRR_DYNAMIC
                         : (int)irr_max(condition->rank, broadcast_rank(yes, no));
    return ranked(typed(result, yes ? type_of(yes) : IRR_F32), rank);
}

static inline term clamp(onnx_call *c, term x, double low, double high) {
    return with_real(c, with_real(c, unary(c, "Clamp", x), "min", (float)low), "max", (float)high);
}

static inline term rounded(onnx_call *c, term x) {
    return ranked(layer(c, "Round-5", IRR_VALUES(x), "mode=half_to_even"), x->rank);
}

/* To the nearest value of a short float type, and back. */
static inline term rounded_to(onnx_call *c, term x, irr_type type, bool saturates) {
    const double largest = type == IRR_F8E4M3 ? 448 : 57344;
    x = cast(c, x, IRR_F32);
    if (saturates && (type == IRR_F8E4M3 || type == IRR_F8E5M2))
        x = clamp(c, x, -largest, largest);
    term narrow = typed(layer(c, "Convert", IRR_VALUES(x), "destination_type=%s", type_text(type)), type);
    return ranked(layer(c, "Convert", IRR_VALUES(narrow), "destination_type=f32"), x->rank);
}

/* ---- Moving ---- */

static inline term concat(onnx_call *c, int axis, int count, const term *parts) {
    return ranked(layer(c, "Concat", count, parts, "axis=%d", axis), count ? rank_of(parts[0]) : IRR_DYNAMIC);
}

/* Of vectors. */
#define JOIN(c, ...) concat(c, 0, IRR_VALUES(__VA_ARGS__))

/* With `zero_copies`, a 0 in the shape keeps the size of that axis. */
static inline term reshape_with(onnx_call *c, term x, term shape, bool zero_copies) {
    return ranked(layer(c, "Reshape", IRR_VALUES(x, shape), "special_zero=%s", truth(zero_copies)),
                  (int)irr_min(known_count(shape), IRR_MAX_RANK + 1));
}

static inline term reshape(onnx_call *c, term x, term shape) {
    return reshape_with(c, x, shape, false);
}

#define RESHAPE(c, x, ...) reshape_with(c, x, LIST(c, __VA_ARGS__), true)

static inline term as_vector(onnx_call *c, term x) {
    return x && x->rank == 1 ? x : RESHAPE(c, x, -1);
}

static inline term as_scalar(onnx_call *c, term x) {
    return x && x->rank == 0 ? x : reshape(c, x, irr_onnx_copied(c, IRR_I64, 0, NULL));
}

static inline term unsqueeze(onnx_call *c, term x, term axes) {
    const int64_t added = irr_min(known_count(axes), IRR_MAX_RANK + 1);
    return ranked(layer(c, "Unsqueeze", IRR_VALUES(x, axes), NULL),
                  added < 0 || rank_of(x) < 0 ? IRR_DYNAMIC : x->rank + (int)added);
}

static inline term squeeze(onnx_call *c, term x, term axes) {
    const int64_t taken = irr_min(known_count(axes), IRR_MAX_RANK + 1);
    return ranked(layer(c, "Squeeze", IRR_VALUES(x, axes), NULL),
                  taken > 0 ? rank_of(x) - (int)taken : IRR_DYNAMIC);
}

static inline term transpose(onnx_call *c, term x, term order) {
    const int64_t rank = irr_min(known_count(order), IRR_MAX_RANK + 1);
    return ranked(layer(c, "Transpose", IRR_VALUES(x, order), NULL), rank > 0 ? (int)rank : rank_of(x));
}

/* The bounds have one element each. */
static inline term slice_at(onnx_call *c, term x, int axis, term start, term stop) {
    return ranked(layer(c, "Slice-8",
                        IRR_VALUES(x, as_vector(c, start), as_vector(c, stop), LIST(c, 1), LIST(c, axis)),
                        NULL),
                  rank_of(x));
}

static inline term slice(onnx_call *c, term x, int axis, int64_t start, int64_t stop) {
    return slice_at(c, x, axis, LIST(c, start), LIST(c, stop));
}

static inline term reversed(onnx_call *c, term x, int axis) {
    return ranked(
        layer(c, "Slice-8", IRR_VALUES(x, LIST(c, -1), LIST(c, -END), LIST(c, -1), LIST(c, axis)), NULL),
        x->rank);
}

/* The first of `count` equal parts; the others are its siblings. */
static inline term split(onnx_call *c, term x, int axis, int count) {
    return irr_onnx_layer(c, count, "Split", IRR_VALUES(x, whole(c, axis)), "num_splits=%d", count);
}

static inline term gather(onnx_call *c, term x, term indices, int axis) {
    return ranked(layer(c, "Gather-8", IRR_VALUES(x, indices, whole(c, axis)), "batch_dims=0"),
                  broadcast_rank(x, indices) < 0 ? IRR_DYNAMIC : x->rank + indices->rank - 1);
}

static inline term expand(onnx_call *c, term x, term shape) {
    return layer(c, "Broadcast-3", IRR_VALUES(x, shape), "mode=bidirectional");
}

/* `mode` is as for Pad. */
static inline term pad(onnx_call *c, term x, term before, term after, const char *mode, term filling) {
    const term inputs[] = {x, before, after, filling};
    return ranked(layer(c, "Pad-12", filling ? 4 : 3, inputs, "pad_mode=%s", mode), rank_of(x));
}

/* ---- Shapes ---- */

static inline term shape_of(onnx_call *c, term x) {
    return ranked(typed(layer(c, "ShapeOf-3", IRR_VALUES(x), "output_type=i64"), IRR_I64), 1);
}

static inline term dims(onnx_call *c, term x, int64_t first, int64_t past) {
    return slice(c, shape_of(c, x), 0, first, past);
}

/* As a vector of one. */
static inline term dim(onnx_call *c, term x, int axis) {
    return gather(c, shape_of(c, x), LIST(c, axis), 0);
}

/* The bounds have one element each. */
static inline term range(onnx_call *c, term start, term stop) {
    return ranked(layer(c, "Range-4", IRR_VALUES(as_scalar(c, start), as_scalar(c, stop), whole(c, 1)),
                        "output_type=i64"),
                  1);
}

static inline term count_to(onnx_call *c, term stop) {
    return range(c, whole(c, 0), stop);
}

/* A vector as long as another. */
static inline term filled_like(onnx_call *c, term vector, int64_t number) {
    const int64_t count = known_count(vector),
                  same[IRR_MAX_RANK] = {number, number, number, number, number, number, number, number};
    return count >= 0 && count <= IRR_MAX_RANK ? irr_onnx_copied(c, IRR_I64, count, same)
                                               : ranked(expand(c, whole(c, number), shape_of(c, vector)), 1);
}

/* `vector` with `values` at the places `axes`, which may count from the end. */
static inline term replaced(onnx_call *c, term vector, term axes, term values) {
    return ranked(layer(c, "ScatterElementsUpdate-12",
                        IRR_VALUES(vector, cast(c, axes, IRR_I64), values, whole(c, 0)),
                        "reduction=none use_init_val=true"),
                  1);
}

/* Constant padding along one axis; the amount is a vector of one. */
static inline term pad_behind(onnx_call *c, term x, int axis, term amount, double filling) {
    term none = filled_like(c, shape_of(c, x), 0);
    return pad(c, x, none, replaced(c, none, LIST(c, axis), amount), "constant", like(c, x, filling));
}

/* The axes from this one on. */
static inline term axes_from(onnx_call *c, term x, int first) {
    if (first >= 0 && x->rank < first)
        return range(c, whole(c, first), shape_of(c, shape_of(c, x)));
    int64_t axes[IRR_MAX_RANK];
    int count = 0;
    for (int axis = first; axis < (first < 0 ? 0 : x->rank); axis++)
        axes[count++] = axis;
    return irr_onnx_copied(c, IRR_I64, count, axes);
}

/* A 1 for each axis of x behind this one. */
static inline term ones_behind(onnx_call *c, term x, int axis) {
    return axis == -1 ? irr_onnx_copied(c, IRR_I64, 0, NULL) : filled_like(c, axes_from(c, x, axis + 1), 1);
}

/* A vector in the shape that broadcasts along one axis of x. */
static inline term along(onnx_call *c, term vector, term x, int axis) {
    const int64_t column[IRR_MAX_RANK] = {-1, 1, 1, 1, 1, 1, 1, 1};
    const int rank = axis < 0 ? -axis : x->rank - axis;
    if (rank == 1)
        return vector;
    return reshape(c, vector,
                   rank > 1 && rank <= IRR_MAX_RANK ? irr_onnx_copied(c, IRR_I64, rank, column)
                                                    : JOIN(c, LIST(c, -1), ones_behind(c, x, axis)));
}

/* ---- Computing ---- */

static inline term reduce(onnx_call *c, const char *type, term x, term axes, bool keep) {
    const int64_t taken = keep ? 0 : irr_min(known_count(axes), IRR_MAX_RANK + 1);
    return ranked(layer(c, type, IRR_VALUES(x, axes), "keep_dims=%s", truth(keep)),
                  taken < 0 ? IRR_DYNAMIC : rank_of(x) - (int)taken);
}

/* Of a vector, as a vector of one. */
static inline term product_of(onnx_call *c, term vector) {
    return reduce(c, "ReduceProd", vector, LIST(c, 0), true);
}

/* The axes before this one become the rows. */
static inline term as_matrix(onnx_call *c, term x, int axis) {
    return ranked(
        reshape(c, x, JOIN(c, product_of(c, dims(c, x, 0, axis)), product_of(c, dims(c, x, axis, END)))), 2);
}

static inline term matmul(onnx_call *c, term a, term b, bool transpose_a, bool transpose_b) {
    return ranked(layer(c, "MatMul", IRR_VALUES(a, b), "transpose_a=%s transpose_b=%s", truth(transpose_a),
                        truth(transpose_b)),
                  irr_min(rank_of(a), rank_of(b)) < 2 ? IRR_DYNAMIC : broadcast_rank(a, b));
}

static inline term softmax(onnx_call *c, term x, int axis) {
    return ranked(layer(c, "SoftMax-8", IRR_VALUES(x), "axis=%d", axis), x->rank);
}

/* Less the mean, over the deviation. */
static inline term standardized(onnx_call *c, term x, term axes, float epsilon) {
    term y = layer(c, "MVN-6", IRR_VALUES(x, axes), "normalize_variance=true eps_mode=inside_sqrt");
    return ranked(with_real(c, y, "eps", epsilon), x->rank);
}

#endif
