#include "layers/kernels/integer/depthwise.h"
#include "layers/kernels/vector/codes.h"
#include "layers/kernels/vector/dot.h"

enum { MOST_STACK = QUADS == QUADS_EXACT ? 4 : 2, PIXELS = 7 };

IRR_INLINE ivec add_stack(ivec sum, ivec codes, ivec weights, int stack) {
#if QUADS == QUADS_EXACT
    if (stack == 4)
        return ivec_add_quads(sum, codes, weights);
#endif
    (void)stack;
    return ivec_add_pairs(sum, codes, weights);
}

/* Where some rows of the input are being read. A row of padding stays where it is. */
typedef struct cursor {
    const uint8_t *at[4];
    int64_t step[4];
} cursor;

IRR_INLINE cursor cursor_at(const irr_byte_depthwise *job, const uint8_t *const *rows, int64_t c, int count) {
    cursor self;
    IRR_UNROLL
    for (int i = 0; i < count; i++) {
        self.at[i] = rows[i] ? rows[i] + job->channel + c : job->zeros + c;
        self.step[i] = rows[i] ? job->pixel : 0;
    }
    return self;
}

IRR_INLINE ivec next_column(cursor *self, int first, int count, int stack, int n) {
    uvec column = {0};
    IRR_UNROLL
    for (int i = 0; i < count; i++) {
        column |= (uvec)ivec_load_u8(self->at[first + i], n) << 32 / stack * i;
        self->at[first + i] += self->step[first + i];
    }
    return (ivec)column;
}

IRR_INLINE ivec padding_column(const irr_byte_depthwise *job, int64_t c, int stack) {
    const uvec zero = (uvec)ivec_load_u8(job->zeros + c, VEC_LANES), two = zero | zero << 16;
    return (ivec)(stack == 4 ? two | two << 8 : two);
}

/* ---- Any kernel ---- */

IRR_INLINE void stack_rows(const irr_byte_depthwise *job, const uint8_t *const *rows, int64_t c, ivec *dst,
                           int count, int stack, int n) {
    cursor self = cursor_at(job, rows, c, count);
    for (int64_t x = 0, inside = job->inside; x < inside; x++)
        dst[x] = next_column(&self, 0, count, stack, n);
}

IRR_INLINE void add_pixels(const irr_byte_depthwise *job, const ivec *stacked, const ivec *weights,
                           ivec start, int32_t *sums, int pixels, int stack) {
    const int64_t columns = job->before + job->inside + job->after, stride = job->stride;
    ivec totals[PIXELS];
    IRR_UNROLL
    for (int i = 0; i < pixels; i++)
        totals[i] = start;
    for (int64_t row = 0; row < job->kernel_rows; row += stack, stacked += columns)
        for (int64_t x = 0; x < job->kernel_columns; x++, weights++) {
            IRR_UNROLL
            for (int i = 0; i < pixels; i++)
                totals[i] = add_stack(totals[i], stacked[x * job->dilation + i * stride], *weights, stack);
        }
    IRR_UNROLL
    for (int64_t i = 0; i < pixels; i++)
        ivec_store(sums + i * IRR_SUMS_WIDTH, totals[i]);
}

IRR_INLINE void convolve_any(const irr_byte_depthwise *job, int64_t c, int stack, int n) {
    const int64_t columns = job->before + job->inside + job->after,
                  stacks = (job->kernel_rows + stack - 1) / stack;
    const ivec *weights = (const ivec *)(job->weights + c * stacks * job->kernel_columns);
    const ivec padding = padding_column(job, c, stack), start = ivec_load(job->start + c);
    ivec *stacked = (ivec *)job->stacked;
    for (int64_t s = 0; s < stacks; s++)
        for (int64_t x = 0; x < job->before + job->after; x++)
            stacked[s * columns + x + (x < job->before ? 0 : job->inside)] = padding;
    for (int64_t y = 0; y < job->height; y++) {
        for (int64_t s = 0; s < stacks; s++) {
            const int64_t left = job->kernel_rows - s * stack;
            IRR_UNROLL
            for (int count = 1; count <= stack; count++)
                if (count == (left < stack ? left : stack))
                    stack_rows(job, job->rows + y * job->kernel_rows + s * stack, c,
                               stacked + s * columns + job->before, count, stack, n);
        }
        int32_t *sums = job->sums + y * job->width * IRR_SUMS_WIDTH + c;
        for (int64_t x = 0; job->width >= PIXELS && x < job->width; x += PIXELS) {
            const int64_t first = x + PIXELS <= job->width ? x : job->width - PIXELS;
            add_pixels(job, stacked + first * job->stride, weights, start, sums + first * IRR_SUMS_WIDTH,
                       PIXELS, stack);
        }
        for (int64_t x = 0; job->width < PIXELS && x < job->width; x++)
            add_pixels(job, stacked + x * job->stride, weights, start, sums + x * IRR_SUMS_WIDTH, 1, stack);
    }
}

/* ---- 3x3, whose columns stay in registers ---- */

typedef struct column {
    ivec top, bottom; /* the third row, where a stack has two */
} column;

IRR_INLINE column next_three(cursor *self) {
    if (MOST_STACK == 4)
        return (column){next_column(self, 0, 3, 4, VEC_LANES), {0}};
    return (column){next_column(self, 0, 2, 2, VEC_LANES), next_column(self, 2, 1, 2, VEC_LANES)};
}

IRR_INLINE ivec add_three(ivec sum, column codes, column weights) {
    sum = add_stack(sum, codes.top, weights.top, MOST_STACK);
    return MOST_STACK == 4 ? sum : ivec_add_pairs(sum, codes.bottom, weights.bottom);
}

/* There is at most one column of padding on each side, and at least two of the input. */
IRR_INLINE void convolve_3x3(const irr_byte_depthwise *job, int64_t c, int stride) {
    const ivec *packed = (const ivec *)(job->weights + c * (MOST_STACK == 4 ? 3 : 6));
    column weights[3];
    IRR_UNROLL
    for (int x = 0; x < 3; x++)
        weights[x] = (column){packed[x], packed[MOST_STACK == 4 ? x : 3 + x]};
    const ivec zero = padding_column(job, c, MOST_STACK), start = ivec_load(job->start + c);
    const column padding = {zero, zero};
    const int64_t width = job->width, whole = width - job->after, before = job->before;
    int32_t *sums = job->sums + c;
    for (int64_t y = 0; y < job->height; y++) {
        cursor self = cursor_at(job, job->rows + 3 * y, c, 3);
        ivec current = add_three(start, before ? padding : next_three(&self), weights[0]), next = start;
        if (stride == 1) {
            const column second = next_three(&self);
            current = add_three(current, second, weights[1]);
            next = add_three(start, second, weights[0]);
        }
        for (int64_t x = 0; x < width; x++, sums += IRR_SUMS_WIDTH) {
            if (stride == 2)
                current = add_three(current, next_three(&self), weights[1]);
            const column last = __builtin_expect(x < whole, 1) ? next_three(&self) : padding;
            ivec_store(sums, add_three(current, last, weights[2]));
            current = stride == 1 ? add_three(next, last, weights[1]) : add_three(start, last, weights[0]);
            if (stride == 1)
                next = add_three(start, last, weights[0]);
        }
    }
}

static void convolve(const irr_byte_depthwise *job) {
    const bool is_3x3 = job->kernel_rows == 3 && job->kernel_columns == 3 && job->dilation == 1 &&
                        job->stack == MOST_STACK && job->before <= 1 && job->after <= 1 && job->inside >= 2;
    for (int64_t c = 0; c < job->channels; c += VEC_LANES) {
        const int n = job->channels - c < VEC_LANES ? (int)(job->channels - c) : VEC_LANES;
        if (n == VEC_LANES && is_3x3 && job->stride == 1)
            convolve_3x3(job, c, 1);
        else if (n == VEC_LANES && is_3x3 && job->stride == 2)
            convolve_3x3(job, c, 2);
        else if (n == VEC_LANES && job->stack == MOST_STACK)
            convolve_any(job, c, MOST_STACK, VEC_LANES);
        else if (job->stack == 2)
            convolve_any(job, c, 2, n);
        else
            convolve_any(job, c, MOST_STACK, n);
    }
}

const irr_byte_depthwise_kernels IRR_DOT_KERNELS(irr_byte_depthwise_kernels) = {convolve, MOST_STACK,
                                                                                QUADS_CENTRE};
