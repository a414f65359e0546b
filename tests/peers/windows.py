"""Sliding windows for generated cases."""

import dataclasses

PADDINGS = ("explicit", "explicit", "explicit", "valid", "same_upper", "same_lower")


def batch(draw):
    return 0 if draw.chance(0.03) else draw.randint(1, 2)


@dataclasses.dataclass
class Window:
    """Lists over the spatial axes."""

    sizes: list
    kernel: list
    strides: list
    dilations: list
    begin: list
    end: list
    padding: str

    @classmethod
    def drawn(cls, draw, axes=None, dilated=True, least_pad=0, paddings=PADDINGS):
        """One that fits its padded input. The pads are drawn also where the padding ignores them."""
        axes = axes or draw.pick(1, 2, 2, 3)
        padding = draw.choice(paddings)
        kernel = draw.ints(axes, 1, 4) if draw.chance(0.7) else [draw.randint(1, 3)] * axes
        strides = draw.ints(axes, 1, 4) if draw.chance(0.6) else [draw.randint(1, 2)] * axes
        dilations = draw.ints(axes, 1, 3 if dilated and draw.chance(0.4) else 1)
        wild = draw.chance(0.15)
        begin, end = ([draw.randint(*((least_pad, 4) if wild else (0, k - 1))) for k in kernel] for _ in "be")
        window = cls(draw.shape((axes, axes), (1, 9)), kernel, strides, dilations, begin, end, padding)
        for axis, extent in enumerate(window.extents()):
            if not padding.startswith("same"):
                pads = (begin[axis] + end[axis]) * (padding == "explicit")
                window.sizes[axis] = max(window.sizes[axis], extent - pads)
        return window

    def extents(self):
        return [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True)]

    def pads(self):
        """The pairs of pads that are in force."""
        if self.padding == "explicit":
            return list(zip(self.begin, self.end, strict=True))
        pairs = []
        for size, stride, extent in zip(self.sizes, self.strides, self.extents(), strict=True):
            total = max((size - 1) // stride * stride + extent - size, 0) * (self.padding != "valid")
            before = (total + (self.padding == "same_lower")) // 2
            pairs.append((before, total - before))
        return pairs

    def outputs(self):
        """The output's sizes, rounded down."""
        axes = zip(self.sizes, self.pads(), self.extents(), self.strides, strict=True)
        return [(size + sum(pads) - extent) // stride + 1 for size, pads, extent, stride in axes]

    def attributes(self):
        return {
            "strides": self.strides,
            "dilations": self.dilations,
            "pads_begin": self.begin,
            "pads_end": self.end,
            "auto_pad": self.padding,
        }
