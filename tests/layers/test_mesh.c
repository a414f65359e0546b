/* Mesh indexing: worked values, shapes and invalid cases. */
#include "tests/support/harness.h"

#define EXACT .tolerance = TEST_EXACT

static const test_case values[] = {
    {"MeshIndexing([3,4]~iota, i32[3]{-1,0,0}, i32[2]{2,0}) axes=1,0", "[2,3]{11,8,8, 3,0,0}",
     .plan = "MeshIndexing.kernel=mesh"},
    {"BatchedMeshIndexing([3,4]~iota, i32[3,2]{0,-1, 1,1, 2,0}) axes=1", "[3,2]{0,3, 5,5, 10,8}"},
    {"BatchedMeshIndexing([3,4]~iota, i32[1,2]{0,-1}) axes=1", "[3,2]{0,3, 4,7, 8,11}"},
    {"IncrMeshIndexing([3]{10,20,30}, [3]{1,2,4}, i32[3]{0,-1,2}) axes=0", "[3]{11,20,36}"},
    {"SetMeshIndexing([3]{10,20,30}, [3]{1,2,4}, i32[3]{0,-1,2}) axes=0", "[3]{1,20,4}"},
    {"BatchedIncrMeshIndexing([2,2]{0}, [1,1]{5}, i32[2,2]{0,0, 1,0}) axes=1", "[2,2]{10,0, 5,5}"},
    {"BatchedSetMeshIndexing([2,2]{0}, [2,2]{1,2,3,4}, i32[2,2]{0,0, 1,0}) axes=1", "[2,2]{2,0, 4,3}"},
    {"IncrMeshIndexing(u8[2]{250,1}, u8[1]{7}, i32[1]{0}) axes=0", "u8[2]{1,1}"},
    {"SetMeshIndexing(bool[2]{0}, bool[1]{1}, i32[1]{1}) axes=0", "bool[2]{0,1}"},
    {"MeshIndexing([3,4], i32[0]) axes=1", "[3,0]"},
    {"SetMeshIndexing([2]{1,2}, [0], i32[0]) axes=0", "[2]{1,2}"},
    /* The data is overwritten only where nothing else needs it. */
    {"x = [3]{1,2,3}; a = Add(x, x); IncrMeshIndexing(a, a, const i32[3]{1,2,0}) axes=0", "[3]{8,6,10}"},
    {"x = [2]{1,2}; a = Add(x, x); b = SetMeshIndexing(a, [1]{9}, i32[1]{0}) axes=0; Add(a, b)", "[2]{11,8}"},
};

static const test_case shapes[] = {
    {"MeshIndexing([23], i32[100]~-23:22) axes=0", "[100]", EXACT},
    {"MeshIndexing([23,5], i32[100]~-23:22) axes=0", "[100,5]", EXACT},
    {"MeshIndexing([2,3], i32[10]~-3:2) axes=1", "[2,10]", EXACT},
    {"MeshIndexing([2,3,5], i32[50]~-3:2) axes=1", "[2,50,5]", EXACT},
    {"MeshIndexing([2,3,5,7], i32[55]~-3:2) axes=1", "[2,55,5,7]", EXACT},
    {"MeshIndexing([3,17,9,23], i32[100]~-23:22, i32[100]~-17:16) axes=3,1", "[3,100,9,100]", EXACT},
    {"MeshIndexing([3,17,29,30], i32[99]~-30:29, i32[66]~-17:16) axes=3,1", "[3,66,29,99]", EXACT},
    {"BatchedMeshIndexing([3,17,9,23], i32[3,100]~-23:22, i32[3,100]~-17:16) axes=3,1", "[3,100,9,100]",
     EXACT},
    {"BatchedMeshIndexing([3,17,29,30], i32[3,99]~-30:29, i32[3,66]~-17:16) axes=3,1", "[3,66,29,99]", EXACT},
    {"BatchedMeshIndexing([2,5], i32[2,3]~-5:4) axes=1", "[2,3]", EXACT},
    {"BatchedMeshIndexing([2,5], i32[1,3]~-5:4) axes=1", "[2,3]", EXACT},
    {"BatchedMeshIndexing([2,3,5], i32[2,4]~-5:4) axes=2", "[2,3,4]", EXACT},
};

static const test_case invalid[] = {
    {"MeshIndexing([3], i64[1]{0}) axes=0", .error = "must be i32"},
    {"MeshIndexing([3], i32[1,1]{0}) axes=0", .error = "must have rank 1"},
    {"BatchedMeshIndexing([3,3], i32[1]{0}) axes=1", .error = "must have rank 2"},
    {"BatchedMeshIndexing([3,3], i32[2,1]{0}) axes=1", .error = "batch"},
    {"BatchedMeshIndexing([3,3], i32[3,1]{0}) axes=0", .error = "cannot be listed"},
    {"MeshIndexing([3,3], i32[1]{0}) axes=2", .error = "out of range"},
    {"MeshIndexing([3,3], i32[1]{0}) axes=-1", .error = "out of range"},
    {"MeshIndexing([3,3], i32[1]{0}, i32[1]{0}) axes=1,1", .error = "listed twice"},
    {"MeshIndexing([3,3], i32[1]{0}) axes=0,1", .error = "2 axes for 1 indices"},
    {"MeshIndexing([3], i32[1]{3}) axes=0", .error = "index 3 is out of range"},
    {"SetMeshIndexing([3], [2], i32[2]{0,-4}) axes=0", .error = "index -4 is out of range"},
    {"MeshIndexing([0], i32[1]{0}) axes=0", .error = "out of range"},
    {"IncrMeshIndexing([3,2], [2], i32[2]{0}) axes=0", .error = "selected shape"},
    {"IncrMeshIndexing([3,2], [3,2], i32[2]{0}) axes=0", .error = "selected shape"},
    {"SetMeshIndexing([3], i32[1], i32[1]{0}) axes=0", .error = "the value is i32"},
    {"IncrMeshIndexing(bool[3], bool[1], i32[1]{0}) axes=0", .error = "booleans"},
};

/* The indices repeat, so that the order of writing shows. */
static void writing_shapes(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"", "([230], [100], i32[100]~-230:229) axes=0"},
        {"", "([230,5], [100,5], i32[100]~-230:229) axes=0"},
        {"", "([2,30], [2,10], i32[10]~-30:29) axes=1"},
        {"", "([2,30,5], [2,20,5], i32[20]~-30:29) axes=1"},
        {"", "([2,30,5,7], [2,25,5,7], i32[25]~-30:29) axes=1"},
        {"Batched", "([2,5], [2,3], i32[2,3]~-5:4) axes=1"},
        {"Batched", "([3,17,9,23], [3,10,9,10], i32[3,10]~-23:22, i32[3,10]~-17:16) axes=3,1"},
        {"Batched", "([3,17,29,30], [3,11,29,22], i32[3,22]~-30:29, i32[3,11]~-17:16) axes=3,1"},
        {"", "([20,300], [2000,300], i32[2000]~-20:19) axes=0"},
        {"", "([4,6,5,9], [4,7,1,9], i32[7]~-6:5) axes=1"},
        {"", "([4,6,5,9], [1,7,5,1], i32[7]~-6:5) axes=1"},
        {"", "(i8[5,70], i8[9,70], i32[9]~-5:4) axes=0"},
        {"", "(i16[5,37], i16[9,37], i32[9]~-5:4) axes=0"},
        {"", "(i32[5,19], i32[9,19], i32[9]~-5:4) axes=0"},
        {"", "(i64[5,9], i64[9,9], i32[9]~-5:4) axes=0"},
    };
    for (int i = 0; i < TEST_LENGTH(rows); i++) {
        test_check(&(test_case){test_format("%sIncrMeshIndexing%s", rows[i][0], rows[i][1]), EXACT});
        test_check(&(test_case){test_format("%sSetMeshIndexing%s", rows[i][0], rows[i][1]), EXACT});
    }
}

static void reading_every_element_size(void **state) {
    (void)state;
    static const char *const types[] = {"u8", "i16", "i32", "i64", "f16"};
    for (int i = 0; i < TEST_LENGTH(types); i++)
        for (int axis = 0; axis < 2; axis++)
            test_check_graph("MeshIndexing(%s[70,70], i32[9]~-70:69) axes=%d", types[i], axis);
}

int main(void) {
    const struct CMUnitTest sweeps[] = {cmocka_unit_test(writing_shapes),
                                        cmocka_unit_test(reading_every_element_size)};
    return TEST_RUN_CASES(values) + TEST_RUN_CASES(shapes) + TEST_RUN_CASES(invalid) +
           cmocka_run_group_tests(sweeps, NULL, NULL);
}
