#!/bin/sh
# Fuzzes reading, planning, running and converting ONNX under ASan and UBSan. Needs clang with libFuzzer.
#
# usage: tests/fuzz/onnx.sh [SECONDS [LIBFUZZER_FLAG...]]
#
# The seeds are the models of the ONNX tests in tests/peers, which $PYTHON must be able to run.
# The corpus grows in build-fuzz/onnx-corpus, and a finding is saved in build-fuzz/.
set -eu
cd "$(dirname "$0")/../.."
seconds=${1:-60}
[ $# -eq 0 ] || shift
tests/fuzz/build.sh onnx

if [ ! -d build-fuzz/onnx-seeds ]; then
    mkdir -p build-fuzz/onnx-seeds build-fuzz/onnx-corpus
    IRRUN_KEEP_SEEDS=$PWD/build-fuzz/onnx-seeds "${PYTHON:-python3}" -m pytest tests/peers/test_onnx_*.py ||
        echo "some tests failed" >&2
    find build-fuzz/onnx-seeds -type f -size +8k -delete
fi

exec build-fuzz/fuzz_onnx -max_total_time="$seconds" -max_len=8192 -timeout=20 -entropic=0 -artifact_prefix=build-fuzz/ \
    "$@" build-fuzz/onnx-corpus build-fuzz/onnx-seeds
