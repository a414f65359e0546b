/* The tile instructions of layers/kernels/vector/tiles.h in C, which includes this in an emulated build. It
 * aborts where the hardware would fault. Each source file has tiles of its own. */
#ifndef IRR_TESTS_AMX_MODEL_H
#define IRR_TESTS_AMX_MODEL_H

#include <assert.h>

static _Thread_local struct {
    tile_shapes shapes;
    uint8_t data[8][TILE_ROWS][TILE_BYTES];
} model;

static inline void tiles_release(void) {
    memset(&model, 0, sizeof model);
}

static inline void tiles_configure(const tile_shapes *shapes) {
    assert(shapes->palette == 1);
    for (int t = 0; t < 16; t++)
        assert(shapes->rows[t] <= (t < 8 ? TILE_ROWS : 0) && shapes->bytes[t] <= TILE_BYTES &&
               !shapes->rows[t] == !shapes->bytes[t]);
    tiles_release();
    model.shapes = *shapes;
}

static inline void model_zero(int t) {
    assert(model.shapes.rows[t]);
    memset(model.data[t], 0, sizeof model.data[t]);
}

static inline void model_load(int t, const void *src, int64_t stride) {
    model_zero(t);
    for (int row = 0; row < model.shapes.rows[t]; row++)
        memcpy(model.data[t][row], (const char *)src + row * stride, model.shapes.bytes[t]);
}

static inline void model_store(int t, void *dst, int64_t stride) {
    assert(model.shapes.rows[t]);
    for (int row = 0; row < model.shapes.rows[t]; row++)
        memcpy((char *)dst + row * stride, model.data[t][row], model.shapes.bytes[t]);
}

static inline void model_check_product(int sums, int a, int b) {
    const tile_shapes *s = &model.shapes;
    assert(sums != a && sums != b && a != b && s->rows[sums]);
    assert(s->rows[sums] == s->rows[a] && s->bytes[sums] == s->bytes[b] && s->bytes[a] == 4 * s->rows[b]);
}

static inline void model_add_quads(int sums, int a, int b) {
    model_check_product(sums, a, b);
    for (int m = 0; m < model.shapes.rows[sums]; m++)
        for (int n = 0; n < model.shapes.bytes[sums]; n += 4) {
            uint32_t sum;
            memcpy(&sum, &model.data[sums][m][n], sizeof sum);
            for (int k = 0; k < model.shapes.bytes[a]; k++)
                sum += (uint32_t)(model.data[a][m][k] * (int8_t)model.data[b][k / 4][n + k % 4]);
            memcpy(&model.data[sums][m][n], &sum, sizeof sum);
        }
}

/* The hardware sums the even and the odd products apart, and adds the tile's own sum last. It flushes
 * denormals, as the vectors do during a run. */
static inline void model_add_pairs(int sums, int a, int b) {
    model_check_product(sums, a, b);
    for (int m = 0; m < model.shapes.rows[sums]; m++) {
        vec sum, even = vec_zero(), odd = vec_zero();
        for (int64_t k = 0; k < model.shapes.rows[b]; k++) {
            const uvec left = (uvec)ivec_broadcast(&model.data[a][m][4 * k]);
            uvec right;
            memcpy(&right, model.data[b][k], sizeof right);
            even = vec_fma((vec)(left << 16), (vec)(right << 16), even);
            odd = vec_fma((vec)(left & 0xffff0000), (vec)(right & 0xffff0000), odd);
        }
        memcpy(&sum, model.data[sums][m], sizeof sum);
        sum += even + odd;
        memcpy(model.data[sums][m], &sum, model.shapes.bytes[sums]);
    }
}

#define TILE_ZERO model_zero
#define TILE_LOAD model_load
#define TILE_STREAM model_load
#define TILE_STORE model_store
#define TILE_ADD_QUADS model_add_quads
#define TILE_ADD_PAIRS model_add_pairs

#endif
