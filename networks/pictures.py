"""Draws the seeded pictures that the super-resolution network is trained and scored on."""

from __future__ import annotations

import math
import random

from PIL import Image, ImageDraw, ImageFilter

OVERSAMPLING = 3  # shapes are drawn larger and reduced, so that their edges fall between pixels
TRAINING_SEEDS = range(400)
UNSEEN_SEED = TRAINING_SEEDS.stop


def colour(rng: random.Random) -> tuple[int, ...]:
    """Channels of photographs are correlated, so most colours stay near a grey."""
    grey, spread = rng.uniform(0, 255), rng.choice((15, 40, 120))
    return tuple(min(255, max(0, round(rng.gauss(grey, spread)))) for _ in range(3))


def shading(rng: random.Random, side: int) -> Image.Image:
    """A square of one colour, or of a gradient or a texture between two."""
    cells = rng.choice((1, 1, 2, 2, 3, 1 + side // 12))
    blend = Image.frombytes("L", (cells, cells), rng.randbytes(cells * cells))
    first, second = (Image.new("RGB", blend.size, colour(rng)) for _ in range(2))
    return Image.composite(first, second, blend).resize((side, side), Image.Resampling.BICUBIC)


def outline(rng: random.Random, side: int) -> Image.Image:
    """The mask of a disc, a ring, a box, a polygon, a scribble or a patch of stripes."""
    mask = Image.new("L", (side, side))
    pen = ImageDraw.Draw(mask)
    width = rng.randint(OVERSAMPLING, 4 * OVERSAMPLING)
    box = (0, 0, side - 1, rng.randint(side // 3, side - 1))
    points = [(rng.randrange(side), rng.randrange(side)) for _ in range(rng.randint(3, 5))]
    kind = rng.choice(("disc", "disc", "ring", "box", "polygon", "polygon", "scribble", "stripes"))
    if kind == "disc":
        pen.ellipse(box, fill=255)
    elif kind == "ring":
        pen.ellipse(box, outline=255, width=width)
    elif kind == "box":
        pen.rectangle(box, fill=255)
    elif kind == "polygon":
        pen.polygon(points, fill=255)
    elif kind == "scribble":
        pen.line(points, fill=255, width=width, joint="curve")
    else:
        for y in range(0, side, 2 * width + 3 * OVERSAMPLING):
            pen.line((0, y, side, y), fill=255, width=width)
        mask = mask.rotate(rng.uniform(0, 180))
    return mask


def draw(seed: int, size: int) -> Image.Image:
    """Overlapping shapes of all scales, which have edge statistics much like those of photographs."""
    rng = random.Random(seed)
    extent = size * OVERSAMPLING
    canvas = shading(rng, extent)
    for _ in range(3):
        # What lies behind is a little out of focus.
        canvas = canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8 * OVERSAMPLING)))
        for _ in range(size * size // 400):
            side = round(OVERSAMPLING * 5 * math.exp(rng.uniform(0, 3)))
            corner = (rng.randrange(-side, extent), rng.randrange(-side, extent))
            canvas.paste(shading(rng, side), corner, outline(rng, side))
    return canvas.reduce(OVERSAMPLING)


def halve(picture: Image.Image, method: Image.Resampling = Image.Resampling.BICUBIC) -> Image.Image:
    return picture.resize((picture.width // 2, picture.height // 2), method)
