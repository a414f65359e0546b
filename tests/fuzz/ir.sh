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
tests/fuzz/build.sh ir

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
