"""TFLite's operators for detection and audio."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from case import Case, sample
from flatbuffers import flexbuffers
from tflite_cases import run
from tflite_cells_cases import File


def custom(name: str, file: File, constants: list[int], outputs: int, **options: Any) -> None:
    operator = file.add("CUSTOM", file.graph.inputs + constants, [file.output([]) for _ in range(outputs)])
    file.model.operatorCodes[-1].customCode = name
    operator.customOptions = list(flexbuffers.Dumps(options))


def scalar(file: File, value: float, dtype: str = "float32") -> int:
    return file.constant([], dtype, np.array(value, dtype).tobytes())


def suppression() -> Iterator[Case]:
    for sigma, overlap in itertools.product([None, 0.5, 0.0], [0.2, 0.0, 0.6]):
        file, name = File(), f"NON_MAX_SUPPRESSION_V{4 if sigma is None else 5}"
        inputs = [file.input([20, 4]), file.input([20]), scalar(file, 12, "int32"), scalar(file, overlap)]
        inputs += [scalar(file, 0.1)] + ([] if sigma is None else [scalar(file, sigma)])
        outputs = [
            file.output([12], "int32"),
            *([] if sigma is None else [file.output([12])]),
            file.output([], "int32"),
        ]
        file.add(name, inputs, outputs)
        yield from run(f"{name} {sigma} {overlap}", file.packed(), feeds=[sample([20, 4]), sample([20], low=0, high=1)])


def detection() -> Iterator[Case]:
    """LiteRT leaves the unused rows of the fast variant unwritten, so every row is used here."""
    for is_regular, dtype, classes in itertools.product([False, True], ["float32", "uint8"], [3, 4]):
        file, levels = File(), (1 / 128, 100) if dtype == "uint8" else ()
        shapes = [[1, 12, 4], [1, 12, 4], [12, 4]]
        for shape, scale in zip(shapes, [levels, levels, levels and (1 / 256, 0)], strict=True):
            file.input(shape, dtype, *scale)
        options = {"max_detections": 4, "max_classes_per_detection": 1, "detections_per_class": 2}
        options |= {"use_regular_nms": is_regular, "num_classes": classes}
        limits = {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.4, "y_scale": 10.0, "x_scale": 8.0}
        custom("TFLite_Detection_PostProcess", file, [], 4, h_scale=5.0, w_scale=4.0, **options, **limits)
        arrays = [sample(shape, dtype, 0.1, 255 if levels else 1) for shape in shapes]
        yield from run(f"TFLite_Detection_PostProcess {is_regular} {dtype} {classes}", file.packed(), feeds=arrays)


def audio() -> Iterator[Case]:
    for is_squared in [True, False]:
        file = File()
        file.input([40, 2])
        custom("AudioSpectrogram", file, [], 1, window_size=12, stride=7, magnitude_squared=is_squared)
        yield from run(f"AudioSpectrogram {is_squared}", file.packed(), feeds=[sample([40, 2])])
    for low in [20, 150.7]:
        file, counts = File(), {"filterbank_channel_count": 10, "dct_coefficient_count": 6}
        file.input([1, 2, 65])
        rate = [scalar(file, 16000, "int32")]
        custom("Mfcc", file, rate, 1, lower_frequency_limit=low, upper_frequency_limit=4000, **counts)
        yield from run(f"Mfcc {low}", file.packed(), feeds=[sample([1, 2, 65], low=0, high=9)])


def cases() -> Iterator[Case]:
    return itertools.chain(suppression(), detection(), audio())
