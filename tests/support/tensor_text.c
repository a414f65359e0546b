/* Tensors from text, with literal or seeded data. */
#include "tests/support/internal.h"

static uint64_t next_bits(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    const uint64_t mixed = (*state ^ *state >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed >> 11;
}

int64_t test_random(uint64_t *state, int64_t low, int64_t high) {
    return low + (int64_t)(next_bits(state) % (uint64_t)(high - low + 1));
}

/* The elements of a tensor in a type that holds any of their values; packed types are seen as bytes. */
typedef struct filling {
    irr_tensor target, wide;
    int64_t count;
    bool is_real; /* which of the two views of `wide` holds */
    double *reals;
    int64_t *integers;
} filling;

static filling begin_filling(const irr_tensor *tensor) {
    filling fill = {.target = *tensor};
    if (tensor->type > IRR_BOOL)
        fill.target = (irr_tensor){IRR_U8, IRR_PLAIN, 1, {irr_tensor_bytes(tensor)}, tensor->data};
    fill.wide = test_tensor_like(&fill.target, tensor->type <= IRR_F64 ? IRR_F64 : IRR_I64, IRR_PLAIN);
    fill.count = irr_tensor_count(&fill.wide);
    fill.is_real = tensor->type <= IRR_F64;
    fill.reals = fill.wide.data;
    fill.integers = fill.wide.data;
    return fill;
}

/* Integers wrap, so that ~iota suits any type and -1 is the greatest u64. */
static void end_filling(filling *fill) {
    const int64_t size = fill->count ? irr_tensor_bytes(&fill->target) / fill->count : 0;
    if (fill->is_real)
        assert_ok(irr_tensor_copy(&fill->wide, &fill->target));
    for (int64_t i = 0; !fill->is_real && i < fill->count; i++) {
        const int64_t value = fill->target.type == IRR_BOOL ? fill->integers[i] != 0 : fill->integers[i];
        memcpy((char *)fill->target.data + i * size, &value, (size_t)size);
    }
    test_tensor_free(&fill->wide);
}

static void fill_range(const irr_tensor *tensor, uint64_t seed, double low, double high) {
    filling fill = begin_filling(tensor);
    for (int64_t i = 0; i < fill.count; i++)
        if (fill.is_real)
            fill.reals[i] = low + (high - low) * ((double)next_bits(&seed) / 0x1p53);
        else
            fill.integers[i] = test_random(&seed, (int64_t)low, (int64_t)high);
    end_filling(&fill);
}

void test_fill_seeded(const irr_tensor *tensor, uint64_t seed) {
    if (tensor->type <= IRR_F64)
        fill_range(tensor, seed, -1, 1);
    else if (tensor->type <= IRR_I8)
        fill_range(tensor, seed, -9, 9);
    else
        fill_range(tensor, seed, 0, tensor->type == IRR_BOOL ? 1 : 255);
}

static void fill_iota(const irr_tensor *tensor) {
    filling fill = begin_filling(tensor);
    for (int64_t i = 0; i < fill.count; i++)
        if (fill.is_real)
            fill.reals[i] = (double)i;
        else
            fill.integers[i] = i;
    end_filling(&fill);
}

static void advance(const char **text, const char *end) {
    if (end == *text)
        TEST_FAIL("the test's text needs a number at \"%s\"", *text);
    *text = end;
}

static double read_real(const char **text) {
    char *end;
    const double value = strtod(*text, &end);
    advance(text, end);
    return value;
}

/* Takes the whole range of u64 too. */
static int64_t read_integer(const char **text) {
    char *end;
    const int64_t value = (int64_t)strtoull(*text, &end, 0);
    advance(text, end);
    return value;
}

static void fill_literal(const irr_tensor *tensor, const char **text) {
    filling fill = begin_filling(tensor);
    int64_t given = 0;
    for (; !test_accept(text, "}"); given++) {
        if (given == fill.count)
            TEST_FAIL("the test's text has too many values at \"%s\"", *text);
        if (fill.is_real)
            fill.reals[given] = read_real(text);
        else
            fill.integers[given] = read_integer(text);
        test_accept(text, ",");
    }
    if (given != fill.count && given != 1)
        TEST_FAIL("the test's text has too few values before \"%s\"", *text);
    for (int64_t i = given; i < fill.count; i++)
        memcpy((int64_t *)fill.wide.data + i, fill.wide.data, sizeof(int64_t));
    end_filling(&fill);
}

static irr_type type_named(const char *name) {
    if (!*name)
        return IRR_F32;
    for (irr_type type = IRR_F32; irr_type_name(type); type++)
        if (strcmp(name, irr_type_name(type)) == 0 || (type == IRR_BOOL && strncmp(name, "bool", 4) == 0))
            return type;
    TEST_FAIL("the test's text has the unknown type '%s'", name);
}

irr_layout test_layout_named(const char *name) {
    for (irr_layout layout = IRR_PLAIN; irr_layout_name(layout); layout++)
        if (strcmp(name, irr_layout_name(layout)) == 0)
            return layout;
    TEST_FAIL("the test's text has the unknown layout '%s'", name);
}

bool test_at_tensor(const char *text) {
    return text[strcspn(text, "[(),;=")] == '[';
}

static void read_shape(const char **text, test_operand *operand) {
    irr_tensor *tensor = &operand->tensor;
    tensor->type = type_named(test_read_until(text, "[").text);
    test_expect(text, "[");
    for (; !test_accept(text, "]"); tensor->rank++) {
        assert_true(tensor->rank < IRR_MAX_RANK);
        const bool dynamic = test_accept(text, "?");
        tensor->dims[tensor->rank] = read_integer(text);
        operand->declared.dims[tensor->rank] = dynamic ? IRR_DYNAMIC : tensor->dims[tensor->rank];
        test_accept(text, ",");
    }
    operand->declared.type = tensor->type;
    operand->declared.rank = tensor->rank;
}

test_operand test_read_tensor(const char **text, uint64_t seed) {
    test_operand operand = {.constant = test_accept(text, "const")};
    read_shape(text, &operand);
    irr_tensor plain = test_tensor_like(&operand.tensor, operand.tensor.type, IRR_PLAIN);
    if (test_accept(text, "{")) {
        fill_literal(&plain, text);
    } else if (test_accept(text, "~iota")) {
        fill_iota(&plain);
    } else if (test_accept(text, "~")) {
        const double low = read_real(text);
        test_expect(text, ":");
        fill_range(&plain, seed, low, read_real(text));
    } else {
        operand.seeded = true;
        test_fill_seeded(&plain, seed);
    }
    operand.tensor = plain;
    if (test_accept(text, "@")) {
        const irr_layout layout = test_layout_named(test_read_until(text, ",;)").text);
        operand.tensor = test_tensor_convert(&plain, plain.type, layout);
        test_tensor_free(&plain);
    }
    return operand;
}

irr_tensor test_tensor(const char *text, uint64_t seed) {
    return test_read_tensor(&text, seed).tensor;
}
