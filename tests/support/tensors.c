/* Guarded tensors, and comparing them. */
#include "tests/support/internal.h"
#include <math.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

/* Not a multiple of 32, because callers' memory need not be aligned to a vector. */
#define GUARD_BYTES ((size_t)264)
#define JUNK 0xff

irr_tensor test_tensor_like(const irr_tensor *shape, irr_type type, irr_layout layout) {
    irr_tensor tensor = *shape;
    tensor.type = type;
    tensor.layout = layout;
    const int64_t bytes = irr_tensor_bytes(&tensor);
    unsigned char *memory = bytes < 0 ? NULL : malloc(bytes + 2 * GUARD_BYTES);
    if (!memory)
        TEST_FAIL("cannot allocate a tensor of %lld bytes", (long long)bytes);
    memset(memory, JUNK, bytes + 2 * GUARD_BYTES);
    ASAN_POISON_MEMORY_REGION(memory + GUARD_BYTES + bytes, GUARD_BYTES);
    ASAN_POISON_MEMORY_REGION(memory, GUARD_BYTES);
    tensor.data = memory + GUARD_BYTES;
    return tensor;
}

irr_tensor test_tensor_convert(const irr_tensor *tensor, irr_type type, irr_layout layout) {
    irr_tensor copy = test_tensor_like(tensor, type, layout);
    assert_ok(irr_tensor_copy(tensor, &copy));
    return copy;
}

void test_tensor_free(irr_tensor *tensor) {
    if (!tensor->data)
        return;
    unsigned char *before = (unsigned char *)tensor->data - GUARD_BYTES;
    const unsigned char *after = (unsigned char *)tensor->data + irr_tensor_bytes(tensor);
    ASAN_UNPOISON_MEMORY_REGION(before, after + GUARD_BYTES - before);
    for (size_t i = 0; i < GUARD_BYTES; i++)
        if (before[i] != JUNK || after[i] != JUNK)
            TEST_FAIL("memory %s a tensor was written", before[i] != JUNK ? "before" : "after");
    free(before);
    tensor->data = NULL;
}

void test_tensors_add(test_tensors *tensors, irr_tensor tensor) {
    assert_true(tensors->count < TEST_MAX_PORTS);
    tensors->at[tensors->count++] = tensor;
}

void test_tensors_free(test_tensors *tensors) {
    while (tensors->count)
        test_tensor_free(&tensors->at[--tensors->count]);
}

static const char *describe(const irr_tensor *tensor) {
    const char *dims = "";
    for (int axis = 0; axis < tensor->rank; axis++)
        dims = test_format("%s%s%lld", dims, axis ? "," : "", (long long)tensor->dims[axis]);
    return test_format("%s[%s]", irr_type_name(tensor->type), dims);
}

static void compare_floats(const double *actual, const double *expected, int64_t count, double tolerance,
                           const char *what) {
    double mean = 0;
    for (int64_t i = 0; i < count; i++)
        mean += isfinite(expected[i]) ? fabs(expected[i]) / (double)count : 0;
    const double least = fmax(mean, 0.01);
    for (int64_t i = 0; i < count; i++) {
        const double allowed = tolerance * (fabs(expected[i]) > least ? fabs(expected[i]) : least);
        if (actual[i] == expected[i] || (isnan(actual[i]) && isnan(expected[i])))
            continue;
        if (!isfinite(expected[i]) || !(fabs(actual[i] - expected[i]) <= allowed))
            TEST_FAIL("%s: element %lld is %.9g, not %.9g", what, (long long)i, actual[i], expected[i]);
    }
}

static void compare_integers(const int64_t *actual, const int64_t *expected, int64_t count, double tolerance,
                             const char *what) {
    for (int64_t i = 0; i < count; i++) {
        const uint64_t difference = (uint64_t)actual[i] - (uint64_t)expected[i];
        if ((double)(actual[i] > expected[i] ? difference : -difference) > fmax(tolerance, 0))
            TEST_FAIL("%s: element %lld is %lld, not %lld", what, (long long)i, (long long)actual[i],
                      (long long)expected[i]);
    }
}

void test_assert_close(const irr_tensor *actual, const irr_tensor *expected, double tolerance,
                       const char *what) {
    if (actual->type != expected->type || actual->rank != expected->rank ||
        memcmp(actual->dims, expected->dims, actual->rank * sizeof actual->dims[0]) != 0) {
        const char *found = strdupa(describe(actual));
        TEST_FAIL("%s: is %s, not %s", what, found, describe(expected));
    }
    if (!expected->data || (actual->layout == expected->layout &&
                            memcmp(actual->data, expected->data, irr_tensor_bytes(actual)) == 0))
        return;
    const irr_type wide = actual->type <= IRR_F64 ? IRR_F64 : actual->type == IRR_U64 ? IRR_U64 : IRR_I64;
    irr_tensor a = test_tensor_convert(actual, wide, IRR_PLAIN);
    irr_tensor b = test_tensor_convert(expected, wide, IRR_PLAIN);
    if (wide == IRR_F64)
        compare_floats(a.data, b.data, irr_tensor_count(&a), tolerance == 0 ? 1e-4 : tolerance, what);
    else
        compare_integers(a.data, b.data, irr_tensor_count(&a), tolerance, what);
    test_tensor_free(&a);
    test_tensor_free(&b);
}

void test_assert_zero_tail(const irr_tensor *tensor, const char *what) {
    if (tensor->layout < IRR_BLOCKED_4 || irr_tensor_count(tensor) == 0)
        return;
    const int64_t block = 4 << (tensor->layout - IRR_BLOCKED_4), channels = tensor->dims[1];
    const int64_t blocks = (channels + block - 1) / block;
    const int64_t pixels = irr_tensor_count(tensor) / tensor->dims[0] / channels;
    const int64_t size = irr_tensor_bytes(tensor) / (tensor->dims[0] * blocks * pixels * block);
    const int64_t used = channels - (blocks - 1) * block;
    for (int64_t image = 1; image <= tensor->dims[0]; image++)
        for (int64_t pixel = (image * blocks - 1) * pixels; pixel < image * blocks * pixels; pixel++)
            for (int64_t i = (pixel * block + used) * size; i < (pixel + 1) * block * size; i++)
                if (((const unsigned char *)tensor->data)[i])
                    TEST_FAIL("%s: the tail is not zero at element %lld", what, (long long)(i / size));
}

static double dot(const irr_tensor *a, const irr_tensor *b) {
    assert_int_equal(irr_tensor_count(a), irr_tensor_count(b));
    double sum = 0;
    for (int64_t i = 0; i < irr_tensor_count(a); i++)
        sum += (double)((const float *)a->data)[i] * ((const float *)b->data)[i];
    return sum;
}

void test_assert_adjoint(const irr_tensor *x, const irr_tensor *y, const irr_tensor *dy,
                         const irr_tensor *dx) {
    if (!(fabs(dot(y, dy) - dot(x, dx)) <= 1e-5 * sqrt(dot(y, y))))
        TEST_FAIL("<y, dy> is %.9g, but <x, dx> is %.9g", dot(y, dy), dot(x, dx));
}
