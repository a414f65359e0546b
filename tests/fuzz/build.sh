#!/bin/sh
# Builds build-fuzz/fuzz_FORMAT from tests/fuzz/FORMAT*.c, with the library under ASan and UBSan.
#
# usage: tests/fuzz/build.sh FORMAT
set -eu
cd "$(dirname "$0")/../.."
flags="-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
# The mutators make no use of traced comparisons, which are slow.
coverage="-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,indirect-calls"

cmake -S . -B build-fuzz -DCMAKE_BUILD_TYPE=None -DIRRUN_ASSERTS=ON -DCMAKE_C_COMPILER=clang \
    -DCMAKE_C_FLAGS="$flags $coverage -DIRR_KEEP_LOOPS -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION" >/dev/null
cmake --build build-fuzz --target irrun_static --parallel "$(nproc)"
# shellcheck disable=SC2046,SC2086
clang $flags -fsanitize=fuzzer -D_GNU_SOURCE -I. -Iinclude tests/fuzz/"$1"*.c tests/fuzz/trial.c tests/fuzz/machine.c \
    -Wl,--wrap=posix_memalign,--wrap=irr_cpu_cache_bytes,--wrap=irr_pool_threads,--wrap=irr_parallel \
    build-fuzz/libirrun.a $(pkg-config --cflags --libs libxml-2.0) -lyaml -lprotobuf-nanopb -lm -o "build-fuzz/fuzz_$1"
