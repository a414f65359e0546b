#include "layers/common/blas.h"
#include "runtime/base/lock.h"
#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

/* From the CBLAS standard. */
enum { ROW_MAJOR = 101, NOT_TRANSPOSED = 111, TRANSPOSED = 112 };
typedef void sgemm_fn(int order, int a_form, int b_form, int rows, int columns, int depth, float alpha,
                      const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                      int c_stride);

static pthread_once_t looking = PTHREAD_ONCE_INIT, loading = PTHREAD_ONCE_INIT;
static bool installed;
static sgemm_fn *sgemm;
static irr_lock lock;

static void look(void) {
    installed = access(IRR_OPENBLAS_PATH, R_OK) == 0;
}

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

irr_status irr_blas_load(void) {
    pthread_once(&loading, load);
    return sgemm ? IRR_OK
                 : irr_fail(IRR_ERROR_UNSUPPORTED, "%s is no serial build of OpenBLAS", IRR_OPENBLAS_PATH);
}

bool irr_blas_is_there(const irr_node *node) {
    pthread_once(&looking, look);
    const irr_work own = {.multiply_adds = 1}, theirs = {.blas_flops = 2.0 * irr_node_lanes(node)};
    return installed && (irr_cycles(node, own) < irr_cycles(node, theirs) || irr_blas_load() == IRR_OK);
}

irr_blas_form irr_blas_form_of(int64_t rows, int64_t columns, int64_t row_stride, int64_t column_stride) {
    const bool dense_rows = column_stride == 1 || columns == 1, dense_columns = row_stride == 1 || rows == 1;
    const int64_t row = rows == 1 ? columns : row_stride, column = columns == 1 ? rows : column_stride;
    if (dense_rows && row >= columns && row <= INT_MAX)
        return (irr_blas_form){false, (int)row};
    if (dense_columns && column >= rows && column <= INT_MAX)
        return (irr_blas_form){true, (int)column};
    return (irr_blas_form){0};
}

/* A call that a fork cut short leaves one of OpenBLAS's many buffers taken, and nothing else. */
void irr_blas_multiply(const irr_blas_product *product) {
    (void)irr_lock_take(&lock);
    sgemm(ROW_MAJOR, product->a_form.transposed ? TRANSPOSED : NOT_TRANSPOSED,
          product->b_form.transposed ? TRANSPOSED : NOT_TRANSPOSED, product->rows, product->columns,
          product->depth, 1, product->a, product->a_form.stride, product->b, product->b_form.stride, 0,
          product->c, product->c_stride);
    irr_lock_give(&lock);
}
