/* AMX, for the kernels in a folder named amx/. Those are compiled for that target alone, which also has the
 * vectors of AVX-512 VNNI. Tiles are named by the literals 0 to 7.
 *
 *   tiles_configure(shapes)         before the first use in a task; clears the tiles
 *   tiles_release()                 before the task returns, so that callers get no live tiles back
 *   TILE_ZERO(t)
 *   TILE_LOAD(t, src, stride)       rows are `stride` bytes apart
 *   TILE_STREAM(t, src, stride)     the same, for data that is not wanted in the level-1 cache
 *   TILE_STORE(t, dst, stride)
 *   TILE_ADD_QUADS(sums, a, b)      int32_t sums[m][n] += uint8_t a[m][k][4] . int8_t b[k][n][4]
 *   TILE_ADD_PAIRS(sums, a, b)      float sums[m][n] += bf16 a[m][k][2] . bf16 b[k][n][2]
 *
 * They are in assembly because gcc 12's intrinsics do not declare the memory that they read. */
#ifndef IRR_KERNELS_TILES_H
#define IRR_KERNELS_TILES_H

#include "layers/kernels/vector/dot.h"

enum { TILE_ROWS = 16, TILE_BYTES = 64 };

typedef struct tile_shapes {
    uint8_t palette, start_row, reserved[14];
    uint16_t bytes[16];
    uint8_t rows[16];
} tile_shapes;

#ifdef IRR_TILE_MODEL /* the header of an emulation */
#include IRR_TILE_MODEL
#else
IRR_INLINE void tiles_configure(const tile_shapes *shapes) {
    __asm__ volatile("ldtilecfg %0" : : "m"(*shapes));
}
IRR_INLINE void tiles_release(void) {
    __asm__ volatile("tilerelease");
}

// NOLINTBEGIN(bugprone-macro-parentheses): an instruction must be a bare literal
#define TILE_MOVE(text, address, stride)                                                                     \
    __asm__ volatile(text : : "r"(address), "r"((int64_t)(stride)) : "memory")
// NOLINTEND(bugprone-macro-parentheses)
#define TILE_ZERO(t) __asm__ volatile("tilezero %tmm" #t)
#define TILE_LOAD(t, src, stride) TILE_MOVE("tileloadd (%0,%1,1), %%tmm" #t, src, stride)
#define TILE_STREAM(t, src, stride) TILE_MOVE("tileloaddt1 (%0,%1,1), %%tmm" #t, src, stride)
#define TILE_STORE(t, dst, stride) TILE_MOVE("tilestored %%tmm" #t ", (%0,%1,1)", dst, stride)
#define TILE_ADD_QUADS(sums, a, b) __asm__ volatile("tdpbusd %tmm" #b ", %tmm" #a ", %tmm" #sums)
#define TILE_ADD_PAIRS(sums, a, b) __asm__ volatile("tdpbf16ps %tmm" #b ", %tmm" #a ", %tmm" #sums)
#endif

/* All eight tiles at their largest. */
IRR_INLINE void tiles_configure_whole(void) {
    static const tile_shapes whole = {
        .palette = 1, .bytes = {64, 64, 64, 64, 64, 64, 64, 64}, .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
    tiles_configure(&whole);
}

#endif
