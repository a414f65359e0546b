/* irr_pair_kernels.multiply on the register tile, for a file that has defined the tile's arithmetic. */
#ifndef IRR_KERNELS_PAIR_TILE_H
#define IRR_KERNELS_PAIR_TILE_H

#include "layers/kernels/product/gemm_tile.h"
#include "layers/kernels/product/pairs.h"
#include <assert.h>

IRR_INLINE void multiply_pairs(const tile_table tiles, reading mode, const irr_gemm *product,
                               const irr_pair_rows *rows) {
    assert(rows->begin < rows->end && product->columns > 0 && rows->pairs > 0 && rows->form->a_terms == 1);
    const irr_split_epilogue epilogue = irr_split(product->epilogue);
    strip self;
    start_product(&self, product, &epilogue);
    self.taps = 1;
    self.depth = rows->pairs;
    self.a_stride = rows->offsets ? rows->step : rows->form->stride;
    self.offsets = rows->offsets;
    if (rows->prefetches_rows)
        look_ahead(&self, rows->end - rows->begin, rows->end);
    follow_hint(&self);
    for (self.column = 0; self.column < product->columns; self.column += self.width) {
        const int64_t left = product->columns - self.column;
        self.width = left <= (int64_t)MAX_VECTORS * VEC_LANES ? left : PANEL;
        self.b = (const char *)((const irr_pair *)product->b + self.column * self.depth);
        start_panel(&self, rows->begin);
        self.a = rows->codes;
        if (mode == I16_PAIRS) {
            self.row_scales = rows->row_scales;
            self.column_scales = rows->column_scales + self.column;
        }
        run_panel(&self, tiles, mode, (unsigned)(rows->end - rows->begin),
                  !rows->prefetches_rows && !product->upcoming);
    }
    if (epilogue.has_rest)
        finish_block(&self, rows->begin, rows->end);
}

#endif
