"""TensorFlow's ops for images, detection, audio and Fourier transforms."""

import io
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from case import Case, sample
from graphs import op

GRIDS: list[dict[str, Any]] = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
SIZES = [([4, 5], [7, 9]), ([9, 7], [4, 3]), ([3, 3], [1, 1]), ([1, 1], [2, 3]), ([4, 6], [8, 3]), ([5, 5], [5, 5])]
FILTERS = "lanczos3 lanczos1 lanczos5 gaussian box triangle keyscubic mitchellcubic"


def resizing() -> Iterator[Case]:
    for name, grid, (old, new) in itertools.product("Bilinear NearestNeighbor Bicubic Area".split(), GRIDS, SIZES):
        yield from op(f"Resize{name}", images=sample([2, *old, 2]), size=new, may_fail=name == "Area", **grid)
    for name in "Bilinear NearestNeighbor Bicubic Area".split():
        yield from op(f"Resize{name}", images=sample([1, 3, 4, 3], "uint8", 0, 255), size=[5, 3])
    for kernel, antialias, scale in itertools.product(FILTERS.split(), [True, False], [[0.4, 0.6], [1.7, 0.9]]):
        motion: dict[str, Any] = {
            "scale": scale,
            "translation": [0.3, -1.0],
            "kernel_type": kernel,
            "antialias": antialias,
        }
        yield from op("ScaleAndTranslate", images=sample([1, 7, 8, 2]), size=[5, 4], **motion)
    for method, size in itertools.product(["bilinear", "nearest"], [[3, 4], [1, 1], [1, 5]]):
        crops = {"boxes": sample([4, 4], low=-0.2, high=1.2), "box_ind": [1, 0, 0, 1], "crop_size": size}
        yield from op("CropAndResize", image=sample([2, 6, 5, 2]), method=method, extrapolation_value=7.0, **crops)


def detection() -> Iterator[Case]:
    for count, limit, overlap in [(30, 8, 0.3), (30, 40, 0.1), (0, 3, 0.5), (20, 20, 0.0), (12, 0, 1.0)]:
        scores = sample([count], low=0, high=1).round(1)
        given: dict[str, Any] = {"boxes": sample([count, 4]), "scores": scores, "max_output_size": limit}
        given["iou_threshold"] = overlap
        yield from op("NonMaxSuppression", **given)
        yield from op("NonMaxSuppressionV2", **given)
        given["score_threshold"] = 0.2
        yield from op("NonMaxSuppressionV3", **given)
        for pads in [False, True]:
            yield from op("NonMaxSuppressionV4", pad_to_max_output_size=pads, **given)
            for sigma in [0.5, 0.0]:
                yield from op("NonMaxSuppressionV5", soft_nms_sigma=sigma, pad_to_max_output_size=pads, **given)
        given = {"overlaps": sample([count, count], low=0, high=0.5), "scores": scores, "max_output_size": limit}
        yield from op("NonMaxSuppressionWithOverlaps", overlap_threshold=overlap, score_threshold=0.1, **given)
    for variants, pads, clips, total in itertools.product([1, 3], [False, True], [True, False], [5, 14]):
        given = {"boxes": sample([2, 9, variants, 4], low=-0.2, high=1.2), "scores": sample([2, 9, 3], low=0, high=1)}
        given |= {"max_output_size_per_class": 3, "max_total_size": total, "iou_threshold": 0.2, "score_threshold": 0.4}
        yield from op("CombinedNonMaxSuppression", pad_per_class=pads, clip_boxes=clips, **given)


def colours() -> Iterator[Case]:
    for images in [sample([2, 3, 4, 3], low=0, high=1), sample([4, 4, 3], "int32", 0, 2).astype("float32")]:
        yield from op("RGBToHSV", images=images)
        yield from op("HSVToRGB", images=images)
        for amount in [0.3, -0.6, 1.0]:
            yield from op("AdjustHue", images=images, delta=amount)
            yield from op("AdjustSaturation", images=images, scale=1 + amount)
            yield from op("AdjustContrastv2", images=images, contrast_factor=1 + amount)


def animation(frames: int) -> bytes:
    """A GIF of 2 by 2 pixels. The code table is cleared before each pixel, so that the codes keep their 3 bits."""
    file = io.BytesIO()
    file.write(b"GIF89a\2\0\2\0\x81\0\0" + sample([12], "uint8", 0, 255).tobytes())
    for _ in range(frames):
        codes = [code for pixel in sample([4], "int32", 0, 4).tolist() for code in (4, pixel)] + [5]
        packed = sum(code << 3 * at for at, code in enumerate(codes)).to_bytes(4, "little")
        file.write(b",\0\0\0\0\2\0\2\0\0\2\4" + packed + b"\0")
    return file.getvalue() + b";"


def bitmap() -> bytes:
    header = np.array([78, 0, 54, 40, 4, 2, 1 | 24 << 16, 0, 24, 0, 0, 0, 0], "<u4")
    return b"BM" + header.tobytes() + sample([24], "uint8", 0, 255).tobytes()


def decoding() -> Iterator[Case]:
    for own, dtype in itertools.product([3, 1, 2, 4], ["uint8", "uint16"]):
        png = tf.io.encode_png(sample([3, 4, own], dtype, 0, np.iinfo(dtype).max)).numpy()
        for channels, wanted in itertools.product([0, 1, 3, 4], ["uint8", "uint16"]):
            for found in op("DecodePng", contents=png, channels=channels, dtype=wanted):
                yield found | {"name": f"DecodePng {own} {dtype} to {channels} {wanted}"}
        yield from op("DecodeImage", contents=png, dtype="float32")
    # Decoders of JPEG may differ by a few levels.
    smooth = tf.cast(tf.image.resize(sample([2, 2, 3], low=60, high=200), [16, 16]), tf.uint8)
    for image, channels in itertools.product([smooth, smooth[..., :1]], [0, 1, 3]):
        given = {"contents": tf.io.encode_jpeg(image).numpy(), "channels": channels}
        crops = op("DecodeAndCropJpeg", crop_window=[2, 3, 5, 4], **given)
        for found in itertools.chain(op("DecodeJpeg", **given), crops):
            yield found | {"slack": 6}
    yield from op("DecodeGif", contents=animation(2))
    yield from op("DecodePng", contents=animation(1))
    yield from op("DecodeBmp", contents=bitmap())
    for expands, dtype in itertools.product([True, False], ["uint8", "uint16", "float32"]):
        yield from op("DecodeImage", contents=animation(3), expand_animations=expands, dtype=dtype)


def audio() -> Iterator[Case]:
    wav = tf.audio.encode_wav(sample([9, 2], low=-1, high=1), 8000).numpy()
    for channels, length in itertools.product([-1, 1, 3], [-1, 4, 12]):
        yield from op("DecodeWav", contents=wav, desired_channels=channels, desired_samples=length)
    for (window, stride), squared in itertools.product([(12, 5), (16, 16), (4, 9), (60, 1)], [True, False]):
        yield from op(
            "AudioSpectrogram", input=sample([50, 2]), window_size=window, stride=stride, magnitude_squared=squared
        )
    for bins, rate, bands, low in [
        (65, 16000, 13, 20.0),
        (257, 16000, 40, 20.0),
        (33, 8000, 40, 0.0),
        (129, 44100, 20, 300.5),
    ]:
        settings: dict[str, Any] = {"filterbank_channel_count": bands, "lower_frequency_limit": low}
        yield from op("Mfcc", spectrogram=sample([1, 2, bins], low=0, high=9), sample_rate=rate, **settings)


def transforms() -> Iterator[Case]:
    for axes, suffix in enumerate(["", "2D", "3D"], 1):
        for shape in [[2, 3, 4, 6], [5, 2, 7]]:
            for name, dtype in itertools.product(["FFT", "IFFT"], ["complex64", "complex128"]):
                yield from op(name + suffix, input=sample(shape, dtype), may_fail=True)
            for lengths in [shape[-axes:], [size - 1 for size in shape[-axes:]]]:
                yield from op(f"RFFT{suffix}", input=sample(shape), fft_length=lengths)
                spectrum = np.fft.rfftn(sample(shape), lengths, range(-axes, 0)).astype("complex64")
                yield from op(f"IRFFT{suffix}", input=spectrum, fft_length=lengths)


def cases() -> Iterator[Case]:
    for found in itertools.chain(resizing(), detection(), colours(), decoding(), audio(), transforms()):
        yield found | {"is_kept": len(str(found)) < 6000}
