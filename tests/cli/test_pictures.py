"""How a picture becomes an input."""

import numpy as np
import pytest
import tiny
from PIL import Image, ImageOps
from program import irrun, outputs, refusal

RGB = np.random.default_rng(1).integers(0, 256, (6, 10, 3), np.uint8)
PICTURE = Image.fromarray(RGB)


def fed(folder, shape, *flags, picture=PICTURE, name="picture.png", **format_options):
    picture.save(folder / name, **format_options)
    return outputs(tiny.identity(folder, shape), "-i", folder / name, *flags)[0]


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
