#include "layers/product/blas.h"
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>

#ifndef IRR_OPENBLAS_PATH
#define IRR_OPENBLAS_PATH ""
#endif

/* Fixed, so that results do not depend on the number of threads. */
enum { TILE_ROWS = 256, TILE_COLUMNS = 256 };

/* From the CBLAS standard. */
enum { ROW_MAJOR = 101, NOT_TRANSPOSED = 111, TRANSPOSED = 112 };
typedef void sgemm_fn(int order, int a_form, int b_form, int rows, int columns, int depth, float alpha,
                      const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                      int c_stride);

static pthread_once_t loading = PTHREAD_ONCE_INIT;
static sgemm_fn *sgemm;

/* The serial build shares its buffers between callers without a lock of its own. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void load(void) {
    void *library = *IRR_OPENBLAS_PATH ? dlopen(IRR_OPENBLAS_PATH, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library)
        return;
    int (*threading)(void) = (int (*)(void))dlsym(library, "openblas_get_parallel");
    if (threading && threading() == 0)
        sgemm = (sgemm_fn *)dlsym(library, "cblas_sgemm");
    else
        dlclose(library);
}

/* A matrix in BLAS's terms; `stride` is 0 if it has none. */
typedef struct form {
    int transposed, stride;
} form;

static form form_of(const irr_matrices *matrix, int64_t rows, int64_t columns) {
    const bool dense_rows = matrix->column == 1 || columns == 1,
               dense_columns = matrix->row == 1 || rows == 1;
    const int64_t row = rows == 1 ? columns : matrix->row, column = columns == 1 ? rows : matrix->column;
    if (dense_rows && row >= columns && row <= INT_MAX)
        return (form){NOT_TRANSPOSED, (int)row};
    if (dense_columns && column >= rows && column <= INT_MAX)
        return (form){TRANSPOSED, (int)column};
    return (form){0};
}

bool irr_blas_accepts(const irr_product *product) {
    pthread_once(&loading, load);
    return sgemm && product->depth <= INT_MAX && form_of(&product->a, product->rows, product->depth).stride &&
           form_of(&product->b, product->depth, product->columns).stride &&
           form_of(&product->c, product->rows, product->columns).transposed == NOT_TRANSPOSED;
}

typedef struct job {
    const irr_product *product;
    const irr_linear_operands *operands;
    int64_t down, across; /* tiles per item */
} job;

static void run_tiles(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const job *job = argument;
    const irr_product *p = job->product;
    const irr_linear_operands *operands = job->operands;
    const form a_form = form_of(&p->a, p->rows, p->depth), b_form = form_of(&p->b, p->depth, p->columns);
    const int c_stride = form_of(&p->c, p->rows, p->columns).stride;
    for (int64_t tile = begin; tile < end; tile++) {
        const int64_t item = tile / job->across / job->down;
        const int64_t row = tile / job->across % job->down * TILE_ROWS,
                      column = tile % job->across * TILE_COLUMNS;
        const int64_t rows = irr_min(TILE_ROWS, p->rows - row),
                      columns = irr_min(TILE_COLUMNS, p->columns - column);
        const float *a = operands->a + irr_matrix_offset(&p->batch, &p->a, item) + row * p->a.row;
        const float *b = (const float *)operands->panels + irr_matrix_offset(&p->batch, &p->b, item) +
                         column * p->b.column;
        const irr_epilogue_rows results = irr_linear_results(p, operands, item, row, rows, column, columns);
        pthread_mutex_lock(&lock);
        sgemm(ROW_MAJOR, a_form.transposed, b_form.transposed, (int)rows, (int)columns, (int)p->depth, 1, a,
              a_form.stride, b, b_form.stride, 0, results.dst, c_stride);
        pthread_mutex_unlock(&lock);
        irr_epilogue_kernels_portable.pixels(operands->epilogue, &results);
    }
}

void irr_blas_run(const irr_product *product, const irr_call *call, const irr_linear_operands *operands) {
    job job = {product, operands, irr_ceil_div(product->rows, TILE_ROWS),
               irr_ceil_div(product->columns, TILE_COLUMNS)};
    const int64_t tiles = irr_batch_count(&product->batch) * job.down * job.across;
    irr_parallel(call, tiles, irr_linear_cost(product, IRR_ISA_PORTABLE, false) / (double)tiles, run_tiles,
                 &job);
}
