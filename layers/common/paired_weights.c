#include "layers/common/paired_weights.h"

enum {
    LEAST_DEPTH = 8,
    SHORT_ROW = 128,
    RESIDENT_BYTES = 128 << 10,
    FEW_ROWS = 72,
    MOST_ROWS = 264,
    TILES_ROWS = 32
};

static const irr_pair_kernels *kernels_for(const irr_node *node, irr_product_format format, int64_t depth) {
    const irr_features features = irr_node_features(node);
    if (format == IRR_FLOATS || depth < LEAST_DEPTH || depth > INT32_MAX)
        return NULL;
    if (format == IRR_SPLIT_PAIRS)
        return irr_node_is_fast(node) ? NULL : IRR_AMX_KERNELS_FOR(irr_bf16_kernels, features);
    if (!irr_node_is_fast(node))
        return NULL;
    if (format == IRR_BF16_PAIRS)
        return IRR_BF16_KERNELS_FOR(features);
    const irr_pair_kernels *kernels = IRR_DOT_KERNELS_FOR(irr_i16_kernels, features);
    return kernels->coder && depth <= IRR_I16_MOST_DEPTH ? kernels : NULL;
}

irr_paired_weights irr_paired_describe(const irr_node *node, irr_product_format format, bool halves,
                                       int64_t matrices, int64_t depth, int64_t columns) {
    irr_paired_weights self = {.kernels = kernels_for(node, format, depth)};
    if (!self.kernels)
        return self;
    self.gemm = IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_features(node));
    self.form = format == IRR_SPLIT_PAIRS ? irr_pair_form_of(depth, self.kernels->granule, 3, halves ? 2 : 3)
                                          : irr_pair_form_of(depth, self.kernels->granule, 1, 1);
    if (format == IRR_BF16_PAIRS && self.form.pairs < SHORT_ROW)
        self.form.stride = self.form.pairs; /* dense rows are then encoded as one */
    self.matrices = matrices;
    self.columns = columns;
    self.padded = irr_gemm_padded(self.gemm, columns);
    if (format == IRR_I16_PAIRS) {
        self.scales = irr_round_up(depth + IRR_I16_SLACK, 16);
        self.panels = irr_round_up(irr_paired_scales(&self, matrices, 0), 16);
    }
    return self;
}

static bool uses_tiles(const irr_paired_weights *self) {
    return self->kernels->granule > 1;
}

/* Starting and storing a register tile is worth five steps of depth, and decoding it two more. Sums of AMX
 * pass through memory, and its tiles are configured for each block. */
double irr_paired_cycles(const irr_node *node, const irr_paired_weights *self, int64_t rows, int64_t runs) {
    const irr_pair_form *form = &self->form;
    const int64_t lanes = self->gemm->lanes;
    const double vectors = (double)self->padded / (double)lanes, pairs = (double)form->pairs,
                 tiled = vectors == 1 ? 1.15 : vectors, pieces = (double)runs;
    const double run_vectors = (double)irr_ceil_div(form->depth, 2 * runs * lanes),
                 converting = pieces * 1.5 * form->a_terms * form->a_terms * run_vectors + 3.5 * (pieces - 1);
    irr_work row = {.bf16_products = tiled * (pairs + 5), .vector_steps = converting};
    if (irr_paired_is_scaled(self))
        row = (irr_work){.pair_products = tiled * (pairs + 7),
                         .vector_steps =
                             pieces * (2 * (double)irr_ceil_div(form->depth, runs * lanes) + 4) + 12};
    if (uses_tiles(self))
        row =
            (irr_work){.bf16_products = (vectors + 0.5) * pairs * (form->a_terms > 1 ? 3 + form->b_terms : 1),
                       .vector_steps = converting + 6 * vectors + 4,
                       .calls = 3.0 / TILES_ROWS};
    return (double)irr_round_up(rows, self->kernels->granule) * irr_cycles(node, row);
}

static int64_t scales_start(const irr_paired_weights *self, int64_t rows) {
    return irr_round_up(irr_size_mul(rows + self->kernels->granule - 1, self->form.stride), 16);
}

int64_t irr_paired_code_floats(const irr_paired_weights *self, int64_t rows) {
    return irr_size_add(scales_start(self, rows), irr_round_up(rows, 16));
}

int64_t irr_paired_coding_floats(const irr_paired_weights *self) {
    return irr_paired_is_scaled(self) ? irr_i16_coding_floats(self->form.depth) : 0;
}

static bool stays_cached(const irr_paired_weights *self) {
    return irr_paired_matrix_bytes(self) <= RESIDENT_BYTES;
}

/* Few rows at a time if B stays cached, else what stays in level 2. They come in whole tiles. */
static int64_t block_rows(const irr_paired_weights *self, int64_t rows) {
    if (rows <= FEW_ROWS)
        return rows;
    const int64_t unit = uses_tiles(self) ? TILES_ROWS : self->gemm->rows;
    const int64_t most = stays_cached(self)
                             ? (self->form.stride > 64                      ? 24
                                : 2 * self->form.stride + self->padded > 64 ? 48
                                                                            : FEW_ROWS)
                             : irr_clamp(RESIDENT_BYTES / (self->form.stride * (int64_t)sizeof(irr_pair)),
                                         FEW_ROWS, MOST_ROWS);
    return irr_round_up(irr_ceil_div(rows, irr_ceil_div(rows, most)), unit);
}

int64_t irr_paired_room_floats(const irr_paired_weights *self, int64_t rows) {
    const int64_t fitting = RESIDENT_BYTES / (self->form.stride * (int64_t)sizeof(irr_pair));
    const int64_t most = stays_cached(self) ? FEW_ROWS : irr_clamp(fitting, FEW_ROWS, MOST_ROWS);
    return irr_paired_coding_floats(self) + irr_paired_code_floats(self, irr_min(rows, most) + TILES_ROWS);
}

void irr_paired_multiply(const irr_paired_weights *self, int64_t matrix, int64_t column, irr_gemm *product,
                         int64_t run, float *room) {
    const int64_t height = block_rows(self, product->rows);
    irr_pair *codes = room + irr_paired_coding_floats(self);
    irr_pair_rows rows = {.form = &self->form,
                          .codes = codes,
                          .run = run,
                          .pairs = self->form.pairs,
                          .prefetches_rows = height < product->rows && product->a && stays_cached(self),
                          .balance = self->packed,
                          .column_scales = self->packed + irr_paired_scales(self, matrix, column),
                          .row_scales = codes + scales_start(self, height),
                          .room = room};
    product->b = self->packed + irr_paired_panel(self, matrix, column);
    for (; rows.begin < product->rows; rows.begin = rows.end) {
        rows.end = irr_min(rows.begin + height, product->rows);
        self->kernels->coder->rows(product, &rows);
        self->kernels->multiply(product, &rows);
    }
}
