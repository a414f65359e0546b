#include "layers/product/compressed/matrix.h"
#include "runtime/base/narrow.h"
#include <string.h>

static bool codes_of(irr_type type, irr_codes *kind) {
    *kind = type == IRR_U8 || type == IRR_I8        ? IRR_CODES_U8
            : type == IRR_U4 || type == IRR_I4      ? IRR_CODES_U4
            : type == IRR_NF4 || type == IRR_F4E2M1 ? IRR_CODES_TABLE
            : type == IRR_BF16                      ? IRR_CODES_BF16
                                                    : IRR_CODES_F16;
    return *kind != IRR_CODES_F16 || type == IRR_F16;
}

/* Signed codes are packed with this added, which flips their top bit. */
static unsigned centre_of(irr_type type) {
    return type == IRR_I8 ? 128 : type == IRR_I4 ? 8 : 0;
}

/* The depth along which a column's parameters stay the same; 0 if they vary in any other way. */
static int64_t span_of(const irr_compressed_matrix *matrix) {
    const irr_stored_weight *stored = &matrix->stored;
    if (stored->count == 1 || (matrix->transposed ? stored->run % matrix->depth == 0
                                                  : matrix->columns % (stored->run * stored->count) == 0))
        return irr_round_up(matrix->depth, IRR_DEPTH_UNIT);
    const bool groups =
        matrix->transposed && matrix->depth % stored->run == 0 && stored->run % IRR_DEPTH_UNIT == 0;
    return groups ? stored->run : 0;
}

bool irr_compressed_describe(irr_value *weight, int64_t columns, int64_t depth, bool transposed,
                             irr_compressed_matrix *matrix) {
    const irr_features features = irr_node_features(weight->producer);
    *matrix = (irr_compressed_matrix){.kernels = IRR_DOT_KERNELS_FOR(irr_compressed_kernels, features),
                                      .columns = columns,
                                      .depth = depth,
                                      .transposed = transposed,
                                      .taps = 1,
                                      .stored = irr_stored_weight_of(weight)};
    irr_compressed *packed = &matrix->packed;
    const irr_type type = matrix->stored.codes->type;
    if (matrix->stored.codes == weight || irr_count(weight) != irr_size_mul(columns, depth) ||
        !codes_of(type, &packed->kind) || (matrix->stored.zeros && !irr_compressed_has_integers(matrix)) ||
        !(packed->span = span_of(matrix)))
        return false;
    matrix->panels = irr_ceil_div(columns, matrix->kernels->panel);
    packed->depth = irr_round_up(depth, IRR_DEPTH_UNIT);
    packed->spans = packed->depth / packed->span;
    packed->panel_bytes = packed->depth * matrix->kernels->panel * irr_type_bits(type) / 8;
    packed->centre = (float)centre_of(type);
    for (packed->group = IRR_MOST_GROUP; packed->spans > 1 && packed->span % packed->group;)
        packed->group -= IRR_DEPTH_UNIT;
    return true;
}

/* ---- Codes ---- */

/* Four halves of bytes, each into a byte of its own. */
static uint32_t spread_nibbles(uint32_t x) {
    x = (x | x << 8) & 0x00ff00ff;
    return (x | x << 4) & 0x0f0f0f0f;
}

/* The bits of `count` codes of a column from depth k on, the first lowest; zeros past its end. */
static uint32_t gather_codes(const irr_compressed_matrix *matrix, const uint8_t *source, int bits,
                             int64_t column, int64_t k, int count) {
    const int64_t channels = matrix->depth / matrix->taps;
    uint32_t lane = 0;
    for (int i = 0; column < matrix->columns && i < count && k + i < matrix->depth; i++) {
        const int64_t at = matrix->taps > 1 ? (k + i) % channels * matrix->taps + (k + i) / channels : k + i;
        const int64_t index =
            matrix->transposed ? column * matrix->depth + at : at * matrix->columns + column;
        const uint32_t code = bits == 16 ? source[2 * index] | (uint32_t)source[2 * index + 1] << 8
                                         : irr_narrow_code(source, bits, index);
        lane |= code << i * bits;
    }
    return lane;
}

static void fill_column(const irr_compressed_matrix *matrix, const uint8_t *source, irr_type type,
                        int64_t column, void *panel) {
    const int bits = irr_type_bits(type), count = 32 / bits;
    const int64_t width = matrix->kernels->panel, lane = column % width, steps = matrix->packed.depth / count;
    const bool dense = matrix->transposed && matrix->taps == 1 && column < matrix->columns &&
                       column * matrix->depth * bits % 8 == 0;
    const int64_t whole = dense ? matrix->depth / count : 0;
    const uint8_t *run = dense ? source + column * matrix->depth * bits / 8 : source;
    const uint32_t flip = centre_of(type) * (bits == 8 ? 0x01010101 : 0x11111111);
    for (int64_t step = 0; step < steps; step++) {
        uint32_t codes;
        if (step < whole)
            memcpy(&codes, run + step * sizeof codes, sizeof codes);
        else
            codes = gather_codes(matrix, source, bits, column, step * count, count);
        codes ^= flip;
        if (type == IRR_F16) {
            ((uint16_t *)panel)[2 * step * width + lane] = (uint16_t)codes;
            ((uint16_t *)panel)[(2 * step + 1) * width + lane] = (uint16_t)(codes >> 16);
        } else {
            ((uint32_t *)panel)[step * width + lane] =
                bits == 4 ? spread_nibbles(codes & 0xffff) | spread_nibbles(codes >> 16) << 4 : codes;
        }
    }
}

static void fill_codes(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                       int64_t end) {
    const irr_compressed_matrix *matrix = argument;
    const int64_t width = matrix->kernels->panel;
    for (int64_t column = begin * width; column < end * width; column++)
        fill_column(matrix, source, type, column,
                    (char *)packed + column / width * matrix->packed.panel_bytes);
}

/* ---- Scales and zero points ---- */

typedef struct parameter {
    const irr_compressed_matrix *matrix;
    struct {
        int64_t count, run, size, centre; /* `size` in bytes, as packed */
    } form;
} parameter;

static void fill_parameters(const void *argument, const void *source, irr_type type, void *packed,
                            int64_t begin, int64_t end) {
    const parameter *self = argument;
    const irr_compressed_matrix *matrix = self->matrix;
    const int64_t width = matrix->kernels->panel, spans = matrix->packed.spans, count = self->form.count;
    for (int64_t column = begin * width; column < end * width; column++) {
        const int64_t first = irr_min(column, matrix->columns - 1) * (matrix->transposed ? matrix->depth : 1);
        int64_t from = first / self->form.run % count, to = column / width * spans * width + column % width;
        for (int64_t span = 0; span < spans; span++, to += width, from = from + 1 < count ? from + 1 : 0) {
            if (self->form.size == 1)
                ((uint8_t *)packed)[to] = (uint8_t)(irr_load_integer(type, source, from) + self->form.centre);
            else if (self->form.size == 2)
                ((uint16_t *)packed)[to] = ((const uint16_t *)source)[from];
            else
                ((float *)packed)[to] = ((const float *)source)[from] + (float)self->form.centre;
        }
    }
}

static irr_status pack_parameter(irr_node *node, const irr_compressed_matrix *matrix, irr_value *value,
                                 int64_t centre, const void **packed) {
    const parameter self = {
        matrix, {irr_count(value), matrix->stored.run, irr_max(irr_type_size(value->type), 1), centre}};
    const int64_t shape[] = {matrix->columns, matrix->depth, matrix->transposed, matrix->packed.spans};
    const irr_packing how = {.format = {{shape, sizeof shape}, {&self.form, sizeof self.form}},
                             .bytes = matrix->panels * matrix->packed.spans * matrix->kernels->panel *
                                      self.form.size,
                             .parts = matrix->panels,
                             .fill = fill_parameters,
                             .argument = &self};
    return irr_constant_pack(node, value, &how, packed);
}

static irr_status make_table(irr_node *node, irr_compressed_matrix *matrix) {
    float *table = IRR_NEW(node->graph->region, float, 16);
    IRR_ALLOCATED(matrix->packed.table = table);
    for (unsigned code = 0; code < 16; code++)
        table[code] = irr_narrow_decode(matrix->stored.codes->type, code);
    return IRR_OK;
}

irr_status irr_compressed_pack(irr_node *node, irr_compressed_matrix *matrix) {
    irr_compressed *packed = &matrix->packed;
    const irr_stored_weight *stored = &matrix->stored;
    if (packed->kind == IRR_CODES_TABLE)
        IRR_TRY(make_table(node, matrix));
    if (stored->scales) {
        irr_value *scales = irr_stored_floats(stored->scales);
        packed->half_scales = scales->type == IRR_F16;
        IRR_TRY(pack_parameter(node, matrix, scales, 0, &packed->scales));
    }
    if (stored->zeros) {
        const irr_stored_weight zeros = irr_stored_weight_of(stored->zeros);
        packed->byte_zeros = zeros.codes->type == stored->codes->type && !zeros.scales && !zeros.zeros;
        IRR_TRY(pack_parameter(node, matrix, packed->byte_zeros ? zeros.codes : stored->zeros,
                               centre_of(stored->codes->type), &packed->zeros));
    }
    const int64_t shape[] = {matrix->columns, matrix->depth, matrix->transposed, matrix->taps};
    const irr_packing how = {.format = {{shape, sizeof shape}},
                             .bytes = irr_size_mul(matrix->panels, packed->panel_bytes),
                             .parts = matrix->panels,
                             .fill = fill_codes,
                             .argument = matrix};
    return irr_constant_pack(node, stored->codes, &how, (const void **)&packed->codes);
}

/* ---- Reading back ---- */

static float code_at(const irr_compressed *packed, const void *panel, int64_t width, int64_t lane,
                     int64_t k) {
    const uint32_t *lanes = (const uint32_t *)panel + lane;
    if (packed->kind == IRR_CODES_F16)
        return irr_f16_to_f32(((const uint16_t *)panel)[k * width + lane]);
    if (packed->kind == IRR_CODES_BF16)
        return (float)irr_load_real(IRR_BF16, &lanes[k / 2 * width], k % 2);
    if (packed->kind == IRR_CODES_U8)
        return (float)(lanes[k / 4 * width] >> k % 4 * 8 & 255);
    const uint32_t code = lanes[k / 8 * width] >> (k % 4 * 8 + k % 8 / 4 * 4) & 15;
    return packed->kind == IRR_CODES_TABLE ? packed->table[code] : (float)code;
}

/* The four bytes of a lane, lowest first. Each stays at its height, which a power of two then undoes. */
static void widen_lane(uint32_t lane, float zero, float scale, float *dst) {
    typedef int32_t ints __attribute__((vector_size(16)));
    typedef float floats __attribute__((vector_size(16)));
    const int32_t low = (int32_t)(lane & 0xffff), high = (int32_t)(lane >> 16);
    const ints bytes = (ints){low, low, high, high} & (ints){0xff, 0xff00, 0xff, 0xff00};
    const floats weights =
        (__builtin_convertvector(bytes, floats) * (floats){1, 0x1p-8F, 1, 0x1p-8F} - zero) * scale;
    memcpy(dst, &weights, sizeof weights);
}

void irr_compressed_column(const irr_compressed_matrix *matrix, int64_t column, float *dst) {
    const irr_compressed *packed = &matrix->packed;
    const int64_t width = matrix->kernels->panel, panel = column / width, lane = column % width;
    for (int64_t span = 0; span < packed->spans; span++) {
        const int64_t at = (panel * packed->spans + span) * width + lane;
        const float scale =
            packed->scales ? (float)irr_load_real(packed->half_scales ? IRR_F16 : IRR_F32, packed->scales, at)
                           : 1;
        const float zero =
            packed->zeros ? (float)irr_load_real(packed->byte_zeros ? IRR_U8 : IRR_F32, packed->zeros, at)
                          : packed->centre;
        const char *codes = packed->codes + panel * packed->panel_bytes;
        const int64_t end = irr_min((span + 1) * packed->span, matrix->depth);
        int64_t k = span * packed->span;
        for (; packed->kind == IRR_CODES_U8 && k + 4 <= end; k += 4)
            widen_lane(((const uint32_t *)codes)[k / 4 * width + lane], zero, scale, dst + k);
        for (; k < end; k++)
            dst[k] = (code_at(packed, codes, width, lane, k) - zero) * scale;
    }
}
