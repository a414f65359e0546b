/* libFuzzer target. An input is an ONNX file, which half of the time is its own external data too. */
#include "tests/fuzz/trial.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const irr_file model = {(const char *)data, size};
    try_files(model, size % 2 ? model : (irr_file){0}, 1500);
    return 0;
}
