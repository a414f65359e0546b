#include "layers/kernels/product/peak.h"
#include "layers/kernels/vector/tiles.h"

/* A round of tiles takes about as long as this many of vectors. */
enum { LONGER = 8 };

static double multiply_add(int64_t rounds, float *sink) {
    _Alignas(TILE_BYTES) int32_t tile[TILE_ROWS][TILE_BYTES / 4];
    memset(tile, 1, sizeof tile);
    tiles_configure_whole();
    TILE_LOAD(4, tile, TILE_BYTES);
    TILE_LOAD(5, tile, TILE_BYTES);
    int64_t products = 0;
    for (; products < 4 * rounds / LONGER; products += 4) {
        TILE_ADD_QUADS(0, 4, 5);
        TILE_ADD_QUADS(1, 4, 5);
        TILE_ADD_QUADS(2, 4, 5);
        TILE_ADD_QUADS(3, 4, 5);
    }
    TILE_STORE(3, tile, TILE_BYTES);
    tiles_release();
    *sink = (float)tile[0][0];
    return 2.0 * (double)products * TILE_ROWS * TILE_ROWS * TILE_BYTES;
}

const irr_integer_peak_kernels irr_integer_peak_kernels_amx = {multiply_add};
