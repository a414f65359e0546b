"""Fourier transforms."""

from harness import case, f32, sweep

AXES = [[1], [-1, 0], [0, 1, 2]]

# No sizes for the real transforms: with them, OpenVINO's CPU plugin returns garbage or crashes.
test_transforms = sweep(
    [case(op, f32(3, 8, 10, 2), axes) for op in ("DFT", "IDFT", "IRDFT") for axes in AXES],
    [case("RDFT", f32(3, 8, 10), axes) for axes in AXES],
    [case(op, f32(3, 8, 10, 2), [2, 1], sizes) for op in ("DFT", "IDFT") for sizes in ([13, 4], [-1, 6])],
)

test_short_time = sweep(
    [
        case("STFT", f32(*shape), f32(window), size, 5, transpose_frames=last)
        for shape, window, size in (((48,), 16, 16), ((2, 50), 8, 11))
        for last in (True, False)
    ],
    [
        case(
            "ISTFT", f32(*shape, 2), f32(window, low=0.5), size, 3, *length, center=center, normalized=center
        )
        for shape, window, size in (((9, 7), 16, 16), ((2, 6, 7), 8, 11))
        for center in (True, False)
        for length in ([], [15], [40])
    ],
)
