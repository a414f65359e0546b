/* With IRRUN_KEEP_SEEDS set to a folder, the tests leave their graphs there as IR, to seed the fuzzer. */
#include "tests/support/internal.h"
#include <errno.h>

static void keep_bytes(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void test_keep_seed(const char *text, const void *weights, size_t weights_size, const irr_network *built) {
    static int number;
    const char *folder = getenv("IRRUN_KEEP_SEEDS");
    if (!folder)
        return;
    const char *stem = test_format("%s/%s-%d", folder, program_invocation_short_name, ++number);
    if (built) {
        (void)irr_network_write(built, test_format("%s.xml", stem),
                                NULL); /* not every graph can be written */
        return;
    }
    keep_bytes(test_format("%s.xml", stem), text, strlen(text));
    keep_bytes(test_format("%s.bin", stem), weights, weights_size);
}
