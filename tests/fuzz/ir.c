/* libFuzzer target. An input is XML, a zero byte and the weights, or XML alone. */
#include "tests/fuzz/trial.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *xml = (const char *)data, *zero = memchr(data, 0, size);
    const size_t xml_size = zero ? (size_t)(zero - xml) : size;
    try_files((irr_file){xml, xml_size}, (irr_file){zero ? zero + 1 : NULL, size - xml_size - !!zero}, 200);
    return 0;
}
