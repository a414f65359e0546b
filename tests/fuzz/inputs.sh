#!/bin/sh
# Fuzzes the program's own parsers of input files under ASan and UBSan. Needs clang with libFuzzer, and
# build/libirrun.so.
#
# usage: tests/fuzz/inputs.sh [SECONDS]
set -eu
cd "$(dirname "$0")/../.."
corpus=build-fuzz/inputs
mkdir -p $corpus

clang -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE -I. -Iinclude \
    tests/fuzz/inputs.c cli/formats/npy.c cli/formats/orientation.c cli/base/files.c cli/base/support.c \
    -Lbuild -Wl,-rpath,"$PWD/build" -lirrun -o build-fuzz/fuzz_inputs

printf '\223NUMPY\1\0\74\0%-59s\nabcd' "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }" >$corpus/plain
printf '\223NUMPY\3\0\74\0\0\0%-59s\nabcdefgh' "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2)}" >$corpus/fortran
printf 'Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0' >$corpus/exif

exec build-fuzz/fuzz_inputs -max_total_time="${1:-60}" -max_len=512 -close_fd_mask=2 -artifact_prefix=build-fuzz/ $corpus
