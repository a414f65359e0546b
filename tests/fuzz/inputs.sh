#!/bin/sh
# Fuzzes the program's readers of input files under ASan and UBSan. Needs clang with libFuzzer, Pillow in the
# virtual environment, and build/libirrun.so.
#
# usage: tests/fuzz/inputs.sh [SECONDS]
set -eu
cd "$(dirname "$0")/../.."
corpus=build-fuzz/inputs
mkdir -p $corpus

clang -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE -I. -Iinclude \
    tests/fuzz/inputs.c cli/formats/npy.c cli/formats/pictures/*.c cli/base/*.c \
    -isystem /usr/include/stb -DTIFF_SONAME='"libtiff.so"' -DWEBPDEMUX_SONAME='"libwebpdemux.so"' \
    -Lbuild -Wl,-rpath,"$PWD/build" -lirrun -lpng -ljpeg -lexif -o build-fuzz/fuzz_inputs

printf '\223NUMPY\1\0\74\0%-59s\nabcd' "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }" >$corpus/plain
printf '\223NUMPY\3\0\74\0\0\0%-59s\nabcdefgh' "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2)}" >$corpus/fortran
printf 'MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0' >$corpus/exif
"${IRRUN_VENV:-.venv}/bin/python" - $corpus <<'EOF'
import sys
from PIL import Image
exif = Image.Exif()
exif[0x112] = 6
for mode, suffix in (("RGB", "jpg"), ("CMYK", "jpg"), ("P", "png"), ("I;16", "png"),
                     ("P", "bmp"), ("RGB", "webp"), ("I;16", "tif"), ("CMYK", "tif")):
    Image.new(mode, (5, 3), 77).save(f"{sys.argv[1]}/{mode[0]}.{suffix}", exif=exif)
EOF

exec build-fuzz/fuzz_inputs -max_total_time="${1:-60}" -max_len=1024 -close_fd_mask=2 -artifact_prefix=build-fuzz/ $corpus
