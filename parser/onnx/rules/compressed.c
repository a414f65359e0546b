/* Weights of a few bits with a scale for each block. They become Reshape((Convert(codes) - zeros) * scales)
 * over [rows, blocks, block], as in compressed IR files, and stay as small as they are stored. */
#include "parser/onnx/lowering/terms.h"

typedef struct blocked {
    irr_type type; /* of the codes */
    int64_t rows, columns, block;
    double usual_zero;
} blocked;

static term stored_input(onnx_call *c, term input) {
    term stored = irr_onnx_stored(input);
    if (!stored)
        irr_onnx_refuse(c, "weights that are not constants");
    return stored ? stored : &c->stand_in;
}

/* The bytes of a constant as codes of this shape, widened to floats. */
static term unpacked(onnx_call *c, term input, irr_type type, int64_t rows, int64_t blocks, int64_t block) {
    term stored = stored_input(c, input);
    if (c->emitter.status)
        return stored;
    term codes = recast(c, stored, type, IRR_INTS(rows, blocks, block));
    return c->emitter.status ? codes : cast(c, irr_onnx_stored(codes), IRR_F32);
}

/* Zero points that are packed into bytes fill up the last byte of each row. */
static term zero_points(onnx_call *c, term zeros, const blocked *b, int64_t blocks) {
    if (!zeros)
        return real(c, b->usual_zero);
    if (type_of(zeros) == IRR_F32)
        return RESHAPE(c, zeros, b->rows, blocks, 1);
    const int64_t padded =
        stored_type(zeros) == IRR_U8 ? irr_round_up(blocks, 8 / irr_type_bits(b->type)) : blocks;
    term all = unpacked(c, zeros, b->type, b->rows, padded, 1);
    return padded == blocks ? all : slice(c, all, 1, 0, blocks);
}

static term restored(onnx_call *c, const blocked *b, term codes, term scales, term zeros) {
    const int64_t blocks = irr_ceil_div(b->columns, b->block), width = blocks * b->block;
    if (irr_size_mul(irr_size_mul(b->rows, width), 8) >= IRR_TOO_LARGE)
        irr_onnx_invalid(c, "its weights are too large");
    if (c->emitter.status)
        return &c->stand_in;
    term centred =
        subtract(c, unpacked(c, codes, b->type, b->rows, blocks, b->block), zero_points(c, zeros, b, blocks));
    term matrix =
        reshape(c, multiply(c, centred, RESHAPE(c, scales, b->rows, blocks, 1)), LIST(c, b->rows, width));
    return width == b->columns ? matrix : slice(c, matrix, 1, 0, b->columns);
}

static void read_bits(onnx_call *c, blocked *b) {
    const int64_t bits = irr_onnx_int(c, "bits", 4);
    if (bits != 2 && bits != 4 && bits != 8)
        irr_onnx_refuse(c, "%lld bits", (long long)bits);
    b->type = bits == 2 ? IRR_U2 : bits == 4 ? IRR_U4 : IRR_U8;
    b->usual_zero = irr_type_range(b->type).past / 2;
}

static void matmul_n_bits(onnx_call *c) {
    enum { DATA, CODES, SCALES, ZEROS, GROUP_INDICES, BIAS };
    blocked b = {.rows = irr_onnx_size(c, "N"),
                 .columns = irr_onnx_size(c, "K"),
                 .block = irr_onnx_size(c, "block_size")};
    read_bits(c, &b);
    if (c->in[GROUP_INDICES] || irr_onnx_int(c, "weight_prepacked", 0))
        irr_onnx_refuse(c, "g_idx or weight_prepacked");
    term weights = restored(c, &b, c->in[CODES], c->in[SCALES], c->in[ZEROS]);
    c->out[0] = add_any(c, matmul(c, c->in[DATA], weights, false, true), c->in[BIAS]);
}

static void gather_block_quantized(onnx_call *c) {
    enum { CODES, INDICES, SCALES, ZEROS };
    const irr_value *table = stored_input(c, c->in[CODES]);
    const int along_rows = irr_onnx_axis(c, "quantize_axis", 1);
    blocked b = {.block = irr_onnx_attribute_of(c, "block_size", IRR_ONNX_INTEGER)
                              ? irr_onnx_size(c, "block_size")
                              : 128};
    read_bits(c, &b);
    if (table->rank != 2 || irr_onnx_axis(c, "gather_axis", 0) != 0 ||
        (along_rows != 1 && along_rows != -1) ||
        (table->type != IRR_U8 && table->type != IRR_U4 && table->type != IRR_I4))
        irr_onnx_refuse(c, "anything but rows of a table");
    if (c->emitter.status)
        return;
    if (table->type != IRR_U8)
        b.type = table->type, b.usual_zero = 0;
    b.rows = table->dims[0];
    b.columns = table->dims[1] * irr_type_bits(table->type) / irr_type_bits(b.type);
    irr_onnx_apply(c, "Gather",
                   IRR_VALUES(restored(c, &b, c->in[CODES], c->in[SCALES], c->in[ZEROS]), c->in[INDICES]));
}

const irr_onnx_rule irr_onnx_compressed_rules[] = {
    RULE(MICROSOFT "MatMulNBits", matmul_n_bits, 3, 6, .ignored = " accuracy_level "),
    RULE(MICROSOFT "GatherBlockQuantized", gather_block_quantized, 3, 4),
    {0},
};
