#!/bin/sh
# Fuzzes reading, planning, running and upgrading IR under ASan and UBSan. Needs clang with libFuzzer.
#
# usage: tests/fuzz/ir.sh [SECONDS [LIBFUZZER_FLAG...]]
#
# The seeds are networks/ and the graphs of the C tests, which must be built in $IRRUN_BUILD (default: build).
# The corpus grows in build-fuzz/corpus, and a finding is saved in build-fuzz/.
set -eu
cd "$(dirname "$0")/../.."
seconds=${1:-60}
[ $# -eq 0 ] || shift
flags="-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
# The mutator makes no use of traced comparisons, which are slow.
coverage="-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,indirect-calls"

cmake -S . -B build-fuzz -DCMAKE_BUILD_TYPE=None -DIRRUN_ASSERTS=ON -DCMAKE_C_COMPILER=clang \
    -DCMAKE_C_FLAGS="$flags $coverage -DIRR_KEEP_LOOPS -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION" >/dev/null
cmake --build build-fuzz --target irrun_static --parallel "$(nproc)"
# shellcheck disable=SC2046,SC2086
clang $flags -fsanitize=fuzzer -D_GNU_SOURCE -I. -Iinclude tests/fuzz/ir*.c \
    -Wl,--wrap=posix_memalign,--wrap=irr_cpu_cache_bytes,--wrap=irr_pool_threads,--wrap=irr_parallel \
    build-fuzz/libirrun.a $(pkg-config --cflags --libs libxml-2.0) -lm -o build-fuzz/fuzz_ir

if [ ! -d build-fuzz/seeds ]; then
    graphs=$(mktemp -d)
    cp networks/*.xml networks/*.bin networks/operators/*.xml networks/operators/*.bin "$graphs"
    (cd "${IRRUN_BUILD:-build}" && IRRUN_KEEP_SEEDS=$graphs ctest --quiet) || echo "some tests failed" >&2
    mkdir -p build-fuzz/seeds build-fuzz/corpus
    for xml in "$graphs"/*.xml; do
        seed=build-fuzz/seeds/$(basename "$xml" .xml)
        { cat "$xml" && printf '\0' && cat "${xml%.xml}.bin" 2>/dev/null; } >"$seed" || true
        [ "$(wc -c <"$seed")" -le 16384 ] || cp "$xml" "$seed" # for random weights
    done
    find build-fuzz/seeds -type f -size +16k -delete
    rm -r "$graphs"
fi

# The entropic schedule would take half of the time.
exec build-fuzz/fuzz_ir -max_total_time="$seconds" -max_len=16384 -timeout=20 -entropic=0 -artifact_prefix=build-fuzz/ \
    "$@" build-fuzz/corpus build-fuzz/seeds
