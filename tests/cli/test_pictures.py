"""How a picture becomes an input."""

import io
import struct
import zlib

import numpy as np
import pytest
import tiny
from PIL import Image, ImageOps
from program import irrun, outputs, refusal, saved

RGB = np.random.default_rng(1).integers(0, 256, (6, 10, 3), np.uint8)
PICTURE = Image.fromarray(RGB)


def fed(folder, shape, *flags, picture=PICTURE, name="picture.png", **format_options):
    picture.save(folder / name, **format_options)
    return outputs(tiny.identity(folder, shape), "-i", folder / name, *flags)[0]


def encoded(picture, form, **options):
    picture.save(stream := io.BytesIO(), form, **options)
    return stream.getvalue()


def planes(rgb):
    return np.asarray(rgb).transpose(2, 0, 1)[np.newaxis]


@pytest.mark.parametrize(
    ("shape", "flags", "expected"),
    [
        ((1, 3, 6, 10), [], planes(RGB[..., ::-1])),
        ((1, 3, 6, 10), ["--rgb"], planes(RGB)),
        ((1, 6, 10, 3), [], RGB[np.newaxis, ..., ::-1]),
        ((-1, 3, -1, -1), ["--rgb"], planes(RGB)),
        ((-1, -1, -1, 3), ["--rgb"], RGB[np.newaxis]),
        ((1, -1, -1, -1), ["--rgb", "--layout", "nhwc"], RGB[np.newaxis]),
        ((3, 6, 10), ["--rgb"], planes(RGB)[0]),
        ((1, 3, 6, 10), ["--rgb", "-b", 2], planes(RGB).repeat(2, 0)),
        ((1, 3, 6, 10), ["--scale", 255], planes(RGB[..., ::-1]) / 255),
        (
            (1, 3, 6, 10),
            ["--mean", "1,2,3", "--scale", "[2, 4, 8]"],
            planes((RGB[..., ::-1] - [1, 2, 3]) / [2, 4, 8]),
        ),
    ],
)
def test_order_layout_and_range(tmp_path, shape, flags, expected):
    got = fed(tmp_path, shape, *flags)
    assert got.shape == expected.shape
    np.testing.assert_allclose(got, expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1, 6, 10), (1, 6, 10, 1), (1, 6, 10), (6, 10)])
def test_grey_follows_from_the_shape(tmp_path, shape):
    np.testing.assert_allclose(fed(tmp_path, shape), np.reshape(PICTURE.convert("L"), shape), atol=1)


def test_resizing_is_bilinear(tmp_path):
    enlarged = [
        Image.fromarray(np.float32(RGB[..., c])).resize((25, 9), Image.Resampling.BILINEAR) for c in range(3)
    ]
    np.testing.assert_allclose(fed(tmp_path, (1, 3, 9, 25), "--rgb")[0], np.array(enlarged), atol=1e-3)


def test_an_integer_input_is_rounded(tmp_path):
    Image.fromarray(np.uint8([[0, 3]])).save(tmp_path / "p.png")
    (y,) = outputs(tiny.passthrough(tmp_path, (1, 1, 1, 4), "u8"), "-i", tmp_path / "p.png")
    assert y.ravel().tolist() == [0, 1, 2, 3]  # of 0, 0.75, 2.25, 3


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA"])
def test_png_modes(tmp_path, mode):
    picture = PICTURE.convert(mode)
    if mode.endswith("A"):
        picture.putalpha(7)
    assert np.array_equal(
        fed(tmp_path, (1, 3, 6, 10), "--rgb", picture=picture), planes(picture.convert("RGB"))
    )


def test_16_bits_are_scaled_without_gamma(tmp_path):
    picture = Image.fromarray(RGB[..., 0].astype(np.uint16) * 257)
    assert np.array_equal(fed(tmp_path, (6, 10), picture=picture), RGB[..., 0])


LEVELS = np.uint16([[0, 1, 2, 200], [4095, 32768, 65534, 65535]])


@pytest.mark.parametrize(
    ("element_type", "flags", "expected"),
    [
        ("f32", [], LEVELS / 257),
        ("f32", ["--mean", 1, "--scale", 2], (LEVELS / 257 - 1) / 2),
        ("f32", ["--bits", 16], LEVELS),
        ("f32", ["--bits", 8], (LEVELS / 257).round()),
        ("u16", [], LEVELS),
        ("i32", ["--bits", 16, "--mean", 1024], LEVELS - 1024.0),
        ("u8", ["--bits", 8], (LEVELS / 257).round()),
    ],
)
def test_16_bits_keep_their_levels(tmp_path, element_type, flags, expected):
    Image.fromarray(LEVELS).save(tmp_path / "p.png")
    (y,) = outputs(tiny.passthrough(tmp_path, (2, 4), element_type), "-i", tmp_path / "p.png", *flags)
    np.testing.assert_allclose(y, expected, rtol=1e-6)


def test_8_bits_reach_the_white_of_16(tmp_path):
    np.testing.assert_allclose(
        fed(tmp_path, (1, 3, 6, 10), "--rgb", "--bits", 16), planes(RGB) * 257.0, rtol=1e-6
    )


@pytest.mark.parametrize("mean", [128, 127.5])
def test_signed_bytes_take_a_mean(tmp_path, mean):
    Image.fromarray(np.uint8([[0, 1], [254, 255]])).save(tmp_path / "p.png")
    (y,) = outputs(tiny.passthrough(tmp_path, (2, 2), "i8"), "-i", tmp_path / "p.png", "--mean", mean)
    np.testing.assert_allclose(y.ravel(), np.array([0, 1, 254, 255]) - mean, atol=0.5)


@pytest.mark.parametrize(
    ("element_type", "pixels", "flags", "cause"),
    [
        ("u8", LEVELS, [], "--bits 8"),
        ("u8", LEVELS, ["--bits", 16], "u8 cannot hold a picture's values of 0 to 65535"),
        ("i8", RGB, [], "i8 cannot hold a picture's values of 0 to 255"),
        ("u8", RGB, ["--mean", 100], "-100 to 155"),
        ("u8", RGB, ["--scale", 255], "round its levels away"),
    ],
)
def test_an_integer_input_that_would_lose_levels(tmp_path, element_type, pixels, flags, cause):
    Image.fromarray(pixels).save(tmp_path / "p.png")
    message = refusal(tiny.passthrough(tmp_path, (2, 4), element_type), "-i", tmp_path / "p.png", *flags)
    assert all(part in message for part in ("p.png", "'x'", cause))


@pytest.mark.parametrize("layout", ["NHWC", "NCWH", "NWHC", "HWCN", "HWC", "CWH"])
@pytest.mark.parametrize("declared", [True, False])
def test_any_order_of_axes(tmp_path, layout, declared):
    PICTURE.save(tmp_path / "p.png")
    shape = [{"N": 2, "C": 3}.get(axis, -1) for axis in layout]
    network = tiny.with_layout(tmp_path, shape, f"[{','.join(layout)}]" if declared else "[...]")
    (y,) = outputs(
        network, "-i", tmp_path / "p.png", "--rgb", *([] if declared else ["--layout", f"x[{layout}]"])
    )
    items = np.stack([RGB, RGB] if "N" in layout else [RGB])
    assert np.array_equal(y, np.einsum(f"NHWC->{layout}", items))


@pytest.mark.parametrize("layout", ["[N,H,W,C]", "[N,...,C]"])
def test_a_declared_layout_decides_where_sizes_cannot(tmp_path, layout):
    Image.fromarray(RGB[:3]).save(tmp_path / "p.png")
    words = [tiny.with_layout(tmp_path, (1, 3, 10, 3), layout), "-i", tmp_path / "p.png", "--rgb"]
    assert np.array_equal(outputs(*words)[0][0], RGB[:3])
    irrun(*words, "-o", tmp_path / "y.png")
    assert np.array_equal(Image.open(tmp_path / "y.png"), RGB[:3])


def test_a_layout_that_contradicts_the_shape(tmp_path):
    PICTURE.save(tmp_path / "p.png")
    words = [tiny.with_layout(tmp_path, (1, 6, 10, 3), "NCHW"), "-i", tmp_path / "p.png", "--rgb"]
    assert "layout NCHW does not take pictures" in refusal(*words)
    assert np.array_equal(outputs(*words, "--layout", "NHWC")[0][0], RGB)


def test_a_mean_acts_on_the_picture_beside_an_array(tmp_path):
    PICTURE.save(tmp_path / "p.png")
    files = tmp_path / "p.png", saved(tmp_path / "b.npy", np.ones((6, 10, 3)))
    total, _ = outputs(tiny.sum_and_difference(tmp_path, (6, 10, 3)), "-i", *files, "--rgb", "--mean", 5)
    assert np.array_equal(total, RGB - 4.0)


@pytest.mark.parametrize("transform", [0, 2], ids=["CMYK", "YCCK"])
def test_a_jpeg_for_print(tmp_path, transform):
    inks = np.dstack([RGB, RGB[::-1, :, 0]])
    data = bytearray(encoded(Image.frombytes("CMYK", (10, 6), inks.tobytes()), "JPEG"))
    data[data.index(b"Adobe") + 11] = transform
    (tmp_path / "p.jpg").write_bytes(data)
    (y,) = outputs(tiny.identity(tmp_path, (6, 10, 3)), "-i", tmp_path / "p.jpg", "--rgb")
    np.testing.assert_allclose(y, Image.open(tmp_path / "p.jpg").convert("RGB"), atol=2)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(tmp_path, mode, progressive):
    options = {
        "picture": PICTURE.convert(mode),
        "name": "p.jpg",
        "progressive": progressive,
        "subsampling": 0,
    }
    got = fed(tmp_path, (1, 3, 6, 10), "--rgb", **options)
    np.testing.assert_allclose(got, planes(Image.open(tmp_path / "p.jpg").convert("RGB")), atol=2)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    got = fed(tmp_path, (1, 3, -1, -1), "--rgb", name="p.jpg", exif=exif, subsampling=0)
    np.testing.assert_allclose(got, planes(ImageOps.exif_transpose(Image.open(tmp_path / "p.jpg"))), atol=2)


def with_exif(form, order):
    """The picture, and Exif data that turn it clockwise."""
    exif = (b"II" if order == "<" else b"MM") + struct.pack(
        f"{order}HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, 6, 0, 0
    )
    if form == "JPEG after XMP":
        data = encoded(PICTURE, "JPEG", quality=100, subsampling=0)
        segments = b"http://ns.adobe.com/xap/1.0/\0<x/>", b"Exif\0\0" + exif
        return (
            data[:2] + b"".join(b"\xff\xe1" + struct.pack(">H", len(s) + 2) + s for s in segments) + data[2:]
        )
    data = encoded(PICTURE, "PNG")
    at = data.index(b"IDAT" if form == "PNG" else b"IEND") - 4
    chunk = struct.pack(">I", len(exif)) + b"eXIf" + exif + struct.pack(">I", zlib.crc32(b"eXIf" + exif))
    return data[:at] + chunk + data[at:]


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("form", ["JPEG after XMP", "PNG", "PNG after the pixels"])
def test_exif_wherever_it_lies(tmp_path, form, order):
    (tmp_path / "p").write_bytes(with_exif(form, order))
    (y,) = outputs(tiny.identity(tmp_path, (-1, -1, 3)), "-i", tmp_path / "p", "--rgb")
    np.testing.assert_allclose(y, np.rot90(RGB, -1), atol=4)


def test_16_bits_are_turned_too(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 8
    assert np.array_equal(
        fed(tmp_path, (4, 2), "--bits", 16, picture=Image.fromarray(LEVELS), exif=exif), np.rot90(LEVELS)
    )


def test_a_png_needs_no_end_after_its_pixels(tmp_path):
    (tmp_path / "p.png").write_bytes(encoded(PICTURE, "PNG")[:-12])
    assert np.array_equal(
        outputs(tiny.identity(tmp_path, (6, 10, 3)), "-i", tmp_path / "p.png", "--rgb")[0], RGB
    )


@pytest.mark.parametrize("name", ["p.png", "p.jpg"])
def test_a_cut_picture_is_refused(tmp_path, name):
    path = tmp_path / name
    PICTURE.resize((200, 200)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert name in refusal(tiny.identity(tmp_path, (1, 3, 6, 10)), "-i", path)


@pytest.mark.parametrize("shape", [(1, 10), (1, 5, 6, 10), (1, 3, 2, 6, 10)])
def test_an_input_that_takes_no_picture(tmp_path, shape):
    PICTURE.save(tmp_path / "p.png")
    assert "does not take pictures" in refusal(tiny.identity(tmp_path, shape), "-i", tmp_path / "p.png")


@pytest.mark.parametrize("name", ["p.png", "p.jpg"])
def test_it_reads_a_pipe(tmp_path, name):
    Image.new("L", (10, 6), 77).save(tmp_path / name)
    pipe = {"input": (tmp_path / name).read_bytes().decode("latin-1"), "encoding": "latin-1"}
    assert "range 77 to 77" in irrun(tiny.identity(tmp_path, (6, 10)), "-i", "/dev/stdin", **pipe).stdout


def upright_by_exif():
    exif = Image.Exif()
    exif[0x112] = 6
    return {"picture": PICTURE.transpose(Image.Transpose.ROTATE_90), "exif": exif}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("p.bmp", {}),
        ("p.bmp", {"picture": PICTURE.convert("RGBA")}),
        ("p.webp", {"lossless": True}),
        ("p.webp", {"lossless": True, **upright_by_exif()}),
        ("p.webp", {"lossless": True, "save_all": True, "append_images": [ImageOps.invert(PICTURE)]}),
        ("p.tif", {"compression": "tiff_lzw"}),
        ("p.tif", {"big_tiff": True}),
        ("p.tif", upright_by_exif()),
        ("p.tif", {"picture": Image.fromarray(np.dstack([RGB, RGB[..., 0]]))}),
        ("p.tif", {"picture": PICTURE.convert("CMYK")}),
    ],
)
def test_other_formats(tmp_path, name, options):
    assert np.array_equal(fed(tmp_path, (1, 3, 6, 10), "--rgb", name=name, **options), planes(RGB))


@pytest.mark.parametrize("mode", ["P", "L", "1"])
@pytest.mark.parametrize("name", ["p.bmp", "p.tif"])
def test_palettes_and_greys_in_other_formats(tmp_path, name, mode):
    picture = PICTURE.convert(mode)
    assert np.array_equal(
        fed(tmp_path, (1, 3, 6, 10), "--rgb", picture=picture, name=name), planes(picture.convert("RGB"))
    )


def test_a_tiff_keeps_16_bits(tmp_path):
    levels = RGB[..., 0] * np.uint16(251)
    got = fed(tmp_path, (6, 10), "--bits", 16, picture=Image.fromarray(levels), name="p.tif")
    assert np.array_equal(got, levels)


@pytest.mark.parametrize("form", ["BMP", "WEBP", "TIFF"])
def test_other_formats_cut_short_or_too_large(tmp_path, form):
    file, whole = tmp_path / "p", encoded(PICTURE, form)
    words = [tiny.identity(tmp_path, (1, 3, 6, 10)), "-i", file]
    file.write_bytes(whole)
    assert "limit of 59" in refusal(*words, "--limit", "pixels=59")
    file.write_bytes(whole[:-20])
    assert f"{file}: " in refusal(*words)
