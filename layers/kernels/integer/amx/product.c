/* Tiles 0 to 3 hold the sums of 32 rows and 32 columns, 4 and 5 the rows, 6 and 7 the weights. */
#include "layers/kernels/integer/product.h"
#include "layers/kernels/vector/tiles.h"

enum { VECTORS = 2, SUMS_STRIDE = IRR_SUMS_WIDTH * sizeof(int32_t), LINES_AHEAD = 16 };

IRR_INLINE void multiply_tiles(const irr_byte_product *p, const int32_t *start, int64_t first,
                               int64_t *fetched, bool tall, bool wide) {
    const uint8_t *rows = p->rows[first];
    const int64_t stride = p->row_count > 1 ? p->rows[1] - p->rows[0] : 0, pitch = wide ? 128 : 64;
    TILE_LOAD(0, start, 0);
    TILE_LOAD(1, start + VEC_LANES, 0);
    TILE_LOAD(2, start, 0);
    TILE_LOAD(3, start + VEC_LANES, 0);
    for (int64_t step = 0; step < p->steps; step += TILE_ROWS) {
        const int8_t *weights = p->weights + step * pitch;
        TILE_LOAD(4, rows + 4 * step, stride);
        TILE_LOAD(6, weights, pitch);
        TILE_ADD_QUADS(0, 4, 6);
        if (wide) {
            TILE_LOAD(7, weights + TILE_BYTES, pitch);
            TILE_ADD_QUADS(1, 4, 7);
        }
        if (tall) {
            TILE_LOAD(5, rows + TILE_ROWS * stride + 4 * step, stride);
            TILE_ADD_QUADS(2, 5, 6);
        }
        if (tall && wide)
            TILE_ADD_QUADS(3, 5, 7);
        for (int line = 0; line < LINES_AHEAD && *fetched < p->ahead_bytes; line++, *fetched += TILE_BYTES)
            __builtin_prefetch(p->ahead + *fetched, 0, 2);
    }
    int32_t *sums = p->sums + first * IRR_SUMS_WIDTH;
    TILE_STORE(0, sums, SUMS_STRIDE);
    if (wide)
        TILE_STORE(1, sums + VEC_LANES, SUMS_STRIDE);
    sums += (int64_t)TILE_ROWS * IRR_SUMS_WIDTH;
    if (tall)
        TILE_STORE(2, sums, SUMS_STRIDE);
    if (tall && wide)
        TILE_STORE(3, sums + VEC_LANES, SUMS_STRIDE);
}

static void multiply(const irr_byte_product *p) {
    _Alignas(vec) int32_t start[VECTORS * VEC_LANES] = {0};
    for (int64_t v = 0; v < p->vectors; v++)
        ivec_store(start + v * VEC_LANES, ivec_load(p->column_sums + v * VEC_LANES) * -p->zero);
    for (int64_t row = 0, fetched = 0; row < p->row_count; row += 2 * (int64_t)TILE_ROWS)
        multiply_tiles(p, start, row, &fetched, p->row_count - row > TILE_ROWS, p->vectors == VECTORS);
}

static void gather(const uint8_t *row, const int32_t *offsets, int64_t steps, int64_t run, uint8_t *dst) {
    for (int64_t first = 0; first < steps; first += run)
        for (int64_t step = 0; step < run; step += VEC_LANES)
            vec_store_upto((float *)dst + first + step,
                           vec_load_upto((const float *)(row + offsets[first]) + step, run - step),
                           run - step);
}

static void enter(void) {
    tiles_configure_whole();
}
static void leave(void) {
    tiles_release();
}

const irr_byte_product_kernels irr_byte_product_kernels_amx = {
    multiply,       VECTORS,       .step_granule = TILE_ROWS, .row_granule = TILE_ROWS, .gather = gather,
    .enter = enter, .leave = leave};
