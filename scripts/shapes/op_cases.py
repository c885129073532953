"""Small graphs, op by op."""

import itertools
import random
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from inputs import Case, f, fed, i, ragged, s, sparse, square, w, with_gradients

raw, v1 = tf.raw_ops, tf.compat.v1
PADDINGS = ("SAME", "VALID")


def random_slice(seed: int) -> Any:
    chance = random.Random(seed)

    def bound() -> Any:
        return chance.choice([None, None, chance.randint(-7, 7), chance.randint(-3, 3), fed(2)])

    spans = [slice(bound(), bound(), chance.choice([None, 1, 2, -1, -2, 3])) for _ in range(chance.randint(1, 3))]
    entries: list[Any] = [chance.choice([span, span, span, 1, -1]) for span in spans]
    for extra in chance.sample([None, None, Ellipsis], chance.randint(0, 2)):
        entries.insert(chance.randint(0, len(entries)), extra)
    sizes = tf.constant(np.arange(24).reshape(2, 3, 4) % 3, tf.int32)[tuple(entries)]
    return f(5, 4, 6)[tuple(entries)], tf.zeros(tf.reshape(sizes, [-1])[:4])


def convolution(padding: Any, stride: int, rate: int, layout: str) -> Any:
    x = f(2, 11, 8, 4) if layout == "NHWC" else f(2, 4, 11, 8)
    return tf.nn.conv2d(x, f(3, 2, 4, 6), [stride, 1 + stride % 2], padding, layout, rate)


def quantised(*sizes: int) -> Any:
    return raw.QuantizeV2(input=f(*sizes), min_range=0.0, max_range=1.0, T=tf.quint8)


def quantised_layers() -> Any:
    (x, low, high), (kernel, least, most) = quantised(2, 8, 8, 3), quantised(3, 3, 3, 4)
    ranges = {"min_input": low, "max_input": high}
    y = raw.QuantizedConv2D(
        input=x, filter=kernel, min_filter=least, max_filter=most, strides=[1, 2, 2, 1], padding="VALID", **ranges
    )
    window = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    flat = raw.QuantizedReshape(tensor=x, shape=[-1, 4], input_min=low, input_max=high)[0]
    return [
        raw.RequantizationRange(input=y[0], input_min=y[1], input_max=y[2]),
        raw.QuantizeDownAndShrinkRange(input=y[0], input_min=y[1], input_max=y[2], out_type=tf.quint8),
        raw.QuantizedMaxPool(input=x, **ranges, **window),
        raw.QuantizedRelu6(features=x, min_features=low, max_features=high),
        raw.QuantizedMatMul(a=flat, b=quantised(4, 5)[0], min_a=low, max_a=high, min_b=low, max_b=high),
        raw.QuantizedConcat(concat_dim=3, values=[x, x], input_mins=[low, low], input_maxes=[high, high]),
        raw.QuantizedResizeBilinear(images=x, size=[3, 5], min=low, max=high),
        raw.QuantizedAdd(x=x, y=quantised(3)[0], min_x=low, max_x=high, min_y=low, max_y=high),
        raw.Dequantize(input=x, min_range=low, max_range=high),
    ]


def picture() -> Any:
    return tf.cast(f(9, 7, 3) * 255, tf.uint8)


def lstm_weights() -> dict[str, Any]:
    return dict(cs_prev=f(2, 4), h_prev=f(2, 4), w=f(7, 16), wci=f(4), wcf=f(4), wco=f(4), b=f(16))


def records(*batch: int) -> Any:
    return fed(np.full(batch, b"", object))


FEATURES = {
    "a": tf.io.FixedLenFeature([2], tf.float32, [0.0, 0.0]),
    "b": tf.io.VarLenFeature(tf.int64),
    "c": tf.io.RaggedFeature(tf.string),
}
LISTS = {"d": tf.io.FixedLenSequenceFeature([3], tf.float32, allow_missing=True), "e": tf.io.VarLenFeature(tf.int64)}

DIFFERENTIABLE: list[Case] = [
    *(partial(convolution, *x, "NHWC") for x in itertools.product(PADDINGS, (1, 2, 3), (1,))),
    lambda: convolution([[0, 0], [1, 2], [0, 3], [0, 0]], 2, 1, "NHWC"),
    lambda: tf.nn.conv1d(f(2, 9, 3), f(3, 3, 5), 2, "VALID"),
    lambda: tf.nn.conv3d(f(2, 5, 6, 7, 2), f(2, 3, 3, 2, 4), [1, 2, 1, 2, 1], "VALID"),
    lambda: tf.nn.depthwise_conv2d(f(2, 9, 8, 3), f(3, 3, 3, 2), [1, 2, 2, 1], "SAME"),
    lambda: tf.nn.atrous_conv2d(f(2, 9, 8, 3), w(3, 3, 3, 2), 2, "SAME"),
    lambda: tf.nn.conv2d_transpose(f(2, 4, 4, 3), f(3, 3, 5, 3), [2, 8, 8, 5], 2),
    lambda: tf.nn.conv3d_transpose(f(1, 2, 2, 2, 3), f(2, 2, 2, 5, 3), [1, 4, 4, 4, 5], 2),
    *(partial(lambda p: tf.nn.max_pool2d(f(2, 9, 8, 3), [3, 2], 2, p), p) for p in PADDINGS),
    *(partial(lambda p: tf.nn.avg_pool3d(f(2, 5, 9, 8, 3), 2, 3, p), p) for p in PADDINGS),
    lambda: tf.nn.avg_pool2d(f(2, 9, 8, 3), 3, 2, "VALID"),
    lambda: tf.nn.max_pool3d(f(2, 4, 9, 8, 3), 3, 2, "SAME"),
    lambda: tf.nn.max_pool_with_argmax(f(2, 9, 8, 3), 3, 2, "VALID"),
    lambda: raw.MaxPoolV2(input=f(2, 9, 8, 3), ksize=[1, 3, 2, 1], strides=[1, 2, 2, 1], padding="VALID"),
    lambda: tf.nn.fractional_max_pool(f(2, 10, 9, 3), [1, 1.44, 1.7, 1], seed=1),
    lambda: tf.nn.dilation2d(f(2, 9, 8, 3), f(2, 3, 3), [1, 2, 1, 1], "VALID", "NHWC", [1, 2, 2, 1]),
    lambda: tf.nn.local_response_normalization(f(2, 4, 4, 6)),
    lambda: v1.nn.fused_batch_norm(f(2, 4, 5, 3), f(3), f(3)),
    lambda: tf.nn.bias_add(f(2, 4, 3), f(3)),
    lambda: tf.nn.bias_add(f(2, 3, 4, 5), f(3), "NCHW"),
    lambda: tf.nn.selu(tf.nn.elu(tf.nn.relu6(tf.nn.leaky_relu(tf.nn.softplus(tf.tanh(tf.sigmoid(f(2, 3)))))))),
    lambda: tf.nn.log_softmax(tf.nn.softmax(f(2, 3, 4), 1)),
    lambda: tf.nn.softmax_cross_entropy_with_logits(f(4, 3), f(4, 3)),
    lambda: tf.nn.sparse_softmax_cross_entropy_with_logits(i(4, 2), f(4, 2, 3)),
    lambda: tf.nn.sigmoid_cross_entropy_with_logits(f(4, 3), f(4, 3)),
    lambda: tf.nn.l2_loss(tf.nn.dropout(tf.nn.l2_normalize(f(4, 3), 1), 0.5)),
    lambda: tf.nn.moments(f(2, 3, 4), [0, 1]),
    lambda: f(2, 1, 4) * f(3, 1) - f(4) / f(1, 1, 1),
    lambda: tf.maximum(f(2, 3), f()) ** f(2, 1),
    lambda: tf.where(f(2, 1) > 0, f(2, 3), f(3)),
    lambda: v1.where(f(2) > 0, f(2, 3), f(2, 3)),
    lambda: tf.add_n([f(2, 3), f(2, 3), f(2, 3)]),
    lambda: tf.matmul(f(3, 2), f(5, 3), True, True),
    lambda: tf.matmul(f(2, 1, 3, 4), f(5, 6, 4), adjoint_b=True),
    lambda: tf.tensordot(f(2, 3, 4), f(4, 5), 1),
    lambda: tf.einsum("bqhd,bkhd->bhqk", f(2, 3, 4, 5), f(2, 6, 4, 5)),
    lambda: tf.einsum("...ij,...jk->...ik", f(2, 1, 3, 4), f(5, 4, 6)),
    lambda: tf.einsum("i...j->j...", f(2, 3, 4)),
    *(
        partial(lambda op, axes, keep: op(f(2, 3, 4), axes, keep), *x)
        for x in itertools.product((tf.reduce_mean, tf.reduce_max), (None, -1, [0, 2]), (False, True))
    ),
    lambda: tf.reduce_prod(f(2, 3, 4), 1),
    lambda: tf.reduce_sum(f(2, 3, 4), fed(1)),
    lambda: tf.reduce_logsumexp(tf.cumsum(f(2, 3), 1), 0),
    lambda: tf.nn.top_k(f(2, 7), 3),
    lambda: tf.concat([f(2, 3), f(2, 1), f(2, 4)], -1),
    lambda: tf.stack([f(2, 3), f(2, 3)], -2),
    lambda: tf.unstack(f(2, 3, 4), 3, 1),
    lambda: tf.split(f(2, 6), 3, 1),
    lambda: tf.split(f(7, 2), [2, -1, 1]),
    lambda: tf.tile(f(2, 3), [2, 1]),
    lambda: tf.pad(f(2, 3), [[0, 0], [2, 1]]),
    lambda: tf.pad(f(3, 4), [[1, 1], [2, 0]], "REFLECT"),
    lambda: tf.transpose(f(2, 3, 4), [2, 0, 1]),
    lambda: tf.transpose(f(2, 3, 4)),
    lambda: tf.squeeze(tf.expand_dims(f(2, 1, 3), -1), [1]),
    lambda: tf.squeeze(f(2, 1, 3)),
    lambda: tf.reshape(f(2, 3, 4), [-1, 6]),
    lambda: tf.broadcast_to(f(3, 1), [2, 3, 4]),
    lambda: tf.slice(f(4, 5, 6), [1, 0, 2], [2, -1, -1]),
    lambda: f(4, 5, 6)[1:, ..., None, ::2],
    lambda: tf.gather(f(4, 5, 6), i(2, 3), axis=1),
    lambda: tf.gather(f(4, 5, 6), i(4, 3), axis=2, batch_dims=1),
    lambda: tf.gather_nd(f(4, 5, 6), i(3, 2)),
    lambda: tf.nn.embedding_lookup([f(4, 5), f(4, 5)], i(2, 3)),
    lambda: tf.scatter_nd(i(3, 1), f(3, 5), [4, 5]),
    lambda: tf.tensor_scatter_nd_update(f(4, 5), i(3, 1), f(3, 5)),
    lambda: tf.boolean_mask(f(4, 5, keep=2), f(4, keep=1) > 0.5),
    lambda: tf.dynamic_partition(f(4, 5), i(4), 2),
    lambda: tf.dynamic_stitch([[0, 3], [1, 2]], [f(2, 5), f(2, 5)]),
    lambda: tf.roll(tf.reverse(f(2, 3), [1]), 1, 0),
    lambda: tf.reverse_sequence(f(2, 3, 4), i(2), 1),
    lambda: tf.nn.space_to_depth(f(2, 4, 6, 3), 2),
    lambda: tf.nn.depth_to_space(f(2, 4, 6, 8), 2),
    lambda: tf.batch_to_space(tf.space_to_batch(f(2, 5, 3), [3], [[1, 0]]), [3], [[0, 2]]),
    lambda: v1.batch_to_space(v1.space_to_batch(f(2, 4, 6, 1), [[0, 0], [1, 1]], 2), [[1, 0], [0, 0]], 2),
    lambda: tf.math.segment_sum(f(4, 3), i(4)),
    lambda: tf.math.unsorted_segment_max(f(4, 2, 3), i(4, 2), 5),
    lambda: tf.sparse.segment_mean(f(4, 3), i(2), i(2), num_segments=3),
    *(
        partial(lambda method: tf.image.resize(f(2, 5, 6, 3), [7, 4], method), method)
        for method in ("bilinear", "nearest", "bicubic", "lanczos3")
    ),
    lambda: tf.image.crop_and_resize(f(2, 5, 6, 3), f(4, 4), i(4), [3, 2]),
    lambda: tf.linalg.cholesky(tf.linalg.inv(square(2))),
    lambda: tf.linalg.solve(square(2), f(2, 3, 4)),
    lambda: tf.linalg.diag_part(tf.linalg.band_part(f(2, 3, 5), 1, 1), k=-1),
    lambda: tf.linalg.diag(f(2, 3), k=1),
    lambda: tf.quantization.fake_quant_with_min_max_vars(f(2, 3), f() - 1, f() + 1),
    lambda: tf.quantization.fake_quant_with_min_max_vars_per_channel(f(2, 3), f(3) - 1, f(3) + 1),
    lambda: tf.abs(tf.signal.stft(f(2, 100), 20, 7)),
    lambda: tf.sparse.sparse_dense_matmul(sparse(), f(4, 5)),
    lambda: raw.BlockLSTM(seq_len_max=tf.constant(5, tf.int64), x=f(5, 2, 3), **lstm_weights())[6],
    lambda: v1.nn.ctc_loss(tf.sparse.from_dense(i(2, 2) + 1), f(6, 2, 4), i(2) + 6),
]

SHAPE_ARITHMETIC: list[Case] = [
    *(partial(random_slice, seed) for seed in range(40)),
    lambda: tf.reshape(x := f(2, 3, 4), [tf.shape(x)[0], -1]),
    lambda: tf.reshape(x := f(2, 3, 4), tf.concat([tf.shape(x)[:-1], [2, -1]], 0)),
    lambda: tf.reshape(tf.reshape(x := f(2, 3, 4), [-1, 4]), [-1, tf.reduce_prod(tf.shape(x)[1:])]),
    lambda: tf.reshape(f(2, 3, 4), fed([6, 4])),
    lambda: tf.zeros(2 ** tf.shape(f(2, 3))),
    lambda: tf.zeros([tf.cast(tf.sqrt(tf.cast(tf.size(f(9)), tf.float32)), tf.int32)]),
    lambda: tf.reshape(f(0, 3), [-1, 3]),
    lambda: tf.image.resize(x := f(1, 10, 7, 3), tf.cast(tf.cast(tf.shape(x)[1:3], tf.float32) * 0.7, tf.int32)),
    lambda: tf.zeros(tf.cast(tf.math.ceil(tf.shape(f(5, 7)) / 2), tf.int32)),
    lambda: tf.zeros([(n := tf.shape(f(5, 7)))[0] // 2, -n[1] % 4, tf.maximum(n[0] - 9, 1), tf.size(n), tf.rank(n)]),
    lambda: tf.zeros(tf.gather(tf.reverse(tf.shape(f(2, 3, 4), tf.int64), [0]), [2, 0])),
    lambda: tf.zeros(tf.where((n := tf.shape(f(2, 3, 4))) > 2, n, tf.ones_like(n))),
    lambda: tf.zeros(tf.unstack(tf.transpose(tf.stack(tf.shape_n([f(2, 3), f(4, 5)]), 1)), 2)[1]),
    lambda: tf.zeros(tf.split(tf.tile(tf.shape(f(2, 3)), [2]), [1, 3])[1]),
    lambda: tf.zeros(tf.broadcast_dynamic_shape(tf.shape(f(2, 1)), tf.shape(f(3, 1, 4)))),
    lambda: [tf.range(tf.shape(f(7))[0]), tf.range(9, 2, -3), tf.range(0.0, 1.0, 0.3), tf.range(fed(3))],
    lambda: [tf.linspace(0.0, 1.0, 5), tf.eye(tf.shape(f(3))[0]), tf.meshgrid(f(2), f(3))],
    lambda: [tf.sequence_mask(i(3), 4), tf.repeat(f(2, 3, keep=2), 2, 1), tf.sort(f(2, 3)), tf.argsort(f(4))],
    lambda: tf.image.resize_with_crop_or_pad(f(5, 9, 3, keep=1), 7, 7),
    lambda: tf.image.resize_with_pad(f(1, 5, 9, 3, keep=1), 8, 8),
]

OTHERS: list[Case] = [
    *(partial(convolution, padding, 1, 2, layout) for padding in PADDINGS for layout in ("NHWC", "NCHW")),
    lambda: tf.nn.conv2d(f(2, 6, 6, 4), f(3, 3, 2, 6), 1, "SAME"),
    lambda: tf.nn.max_pool2d(f(2, 3, 9, 8), 3, 2, "VALID", "NCHW"),
    lambda: tf.nn.depth_to_space(f(2, 8, 4, 6), 2, "NCHW"),
    lambda: v1.nn.fused_batch_norm(f(2, 3, 4, 5), f(3), f(3), f(3), f(3), data_format="NCHW", is_training=False),
    lambda: raw.FusedPadConv2D(
        input=f(1, 5, 5, 2), paddings=[[0, 0], [1, 1], [2, 2], [0, 0]], filter=f(3, 3, 2, 4), mode="REFLECT",
        strides=[1, 1, 1, 1], padding="VALID",
    ),
    lambda: tf.image.extract_patches(f(2, 9, 8, 3), [1, 2, 3, 1], [1, 2, 2, 1], [1, 2, 1, 1], "VALID"),
    lambda: tf.extract_volume_patches(f(1, 4, 5, 6, 2), [1, 2, 2, 2, 1], [1, 2, 2, 2, 1], "SAME"),
    quantised_layers,
    lambda: [tf.argmax(f(2, 3, 4), -2), tf.argmin(f(2, 3), fed(0)), tf.nn.in_top_k(i(3), f(3, 4), 2)],
    lambda: [tf.one_hot(i(2, 3), 5), tf.one_hot(i(2, 3), 5, axis=1), tf.one_hot(i(2), fed(3))],
    lambda: [tf.where(f(2, 3) > 0.5), tf.unique_with_counts(i(4)), raw.UniqueV2(x=i(3, 2), axis=[1])],
    lambda: [tf.bitcast(f(2, 3), tf.uint8), tf.bitcast(f(3, 2), tf.int64), tf.equal(f(2, 1), f(3))],
    lambda: raw.Equal(x=f(2), y=f(3), incompatible_shape_error=False),
    lambda: [tf.searchsorted(f(2, 4), f(2, 3)), tf.unravel_index(i(3), [2, 4]), tf.math.bincount(i(4), minlength=3)],
    lambda: [tf.histogram_fixed_width(f(5), [0.0, 1.0], 4), tf.math.confusion_matrix(i(3), i(3), 4)],
    lambda: [tf.random.normal(tf.shape(f(2, 3))), tf.random.gamma([2], f(3) + 1), tf.random.categorical(f(2, 3), 4)],
    lambda: [tf.random.stateless_uniform([2, 3], i(2)), tf.random.shuffle(f(4, 2))],
    lambda: tf.nn.nce_loss(f(9, 4), f(9), i(3, 1, dtype=tf.int64), f(3, 4), 2, 9, remove_accidental_hits=True),
    lambda: [tf.linalg.qr(f(2, 4, 3)), tf.linalg.svd(f(3, 5)), tf.linalg.svd(f(3, 5), True), tf.linalg.eigh(square())],
    lambda: [tf.linalg.det(square(2)), tf.linalg.slogdet(square()), tf.linalg.lu(square(2)), tf.linalg.trace(f(3, 3))],
    lambda: [raw.DiagPart(input=raw.Diag(diagonal=f(2, 3))), tf.linalg.triangular_solve(square(2), f(3, 1))],
    lambda: [tf.io.decode_jpeg(x := tf.io.encode_jpeg(picture()), 3), tf.io.decode_and_crop_jpeg(x, [1, 1, 4, 5])],
    lambda: [tf.io.decode_png(png := tf.io.encode_png(picture())), tf.io.decode_image(png, 1, expand_animations=False)],
    lambda: tf.image.rgb_to_hsv(tf.image.adjust_hue(tf.image.adjust_contrast(f(4, 5, 3), 2.0), 0.1)),
    lambda: [tf.image.resize(f(1, 8, 8, 3), [3, 4], "area"), tf.image.extract_glimpse(f(2, 8, 8, 3), [3, 4], f(2, 2))],
    lambda: tf.image.sample_distorted_bounding_box([9, 9, 3], [[[0.0, 0.0, 1.0, 1.0]]]),
    lambda: tf.image.non_max_suppression_with_scores(f(6, 4), f(6), 3),
    lambda: tf.image.non_max_suppression(f(6, 4), f(6), 3),
    lambda: raw.NonMaxSuppressionV4(
        boxes=f(6, 4), scores=f(6), max_output_size=9, iou_threshold=0.5, score_threshold=0.0,
        pad_to_max_output_size=True,
    ),
    lambda: tf.image.combined_non_max_suppression(f(2, 6, 1, 4), f(2, 6, 3), 2, 10),
    lambda: tf.image.combined_non_max_suppression(f(2, 6, 1, 4), f(2, 6, 3), 2, 10, pad_per_class=True),
    lambda: [tf.audio.decode_wav(wav := tf.audio.encode_wav(f(50, 2), 8000)), tf.audio.decode_wav(wav, 1, 80)],
    lambda: raw.Mfcc(spectrogram=raw.AudioSpectrogram(input=f(900, 2), window_size=400, stride=160), sample_rate=8000),
    lambda: raw.AudioSpectrogram(input=f(200, 1), window_size=256, stride=100),
    lambda: [tf.signal.irfft(tf.signal.fft(tf.signal.rfft(f(2, 10)))), tf.signal.irfft2d(tf.signal.rfft2d(f(2, 6, 8)))],
    lambda: tf.signal.inverse_stft(tf.signal.stft(f(2, 100), 16, 8, pad_end=True), 16, 8),
    lambda: tf.signal.mfccs_from_log_mel_spectrograms(f(2, 5, 9) @ tf.signal.linear_to_mel_weight_matrix(4, 9)),
    lambda: raw.LSTMBlockCell(x=f(2, 3), **lstm_weights()),
    lambda: raw.GRUBlockCell(x=f(2, 3), h_prev=f(2, 4), w_ru=f(7, 8), w_c=f(7, 4), b_ru=f(8), b_c=f(4)),
    lambda: [tf.nn.ctc_greedy_decoder(f(6, 2, 4), i(2) + 6), tf.nn.ctc_beam_search_decoder(f(6, 2, 4), i(2) + 6, 4, 2)],
    lambda: tf.edit_distance(sparse(), sparse()),
    lambda: tf.strings.to_hash_bucket_fast(tf.strings.regex_replace(tf.strings.lower(s(2, 3)), "1", "2"), 9),
    lambda: [tf.strings.join([s(), s(2, 3)]), tf.strings.reduce_join(s(2, 3), 1), tf.strings.substr(s(2, 3), 0, 1)],
    lambda: tf.strings.ngrams(tf.strings.split(fed(["a b", "c d e"], keep=1)), 2),
    lambda: [v1.string_split(s(3)), raw.UnicodeDecodeWithOffsets(input=s(3), input_encoding="UTF-8")],
    lambda: raw.UnicodeEncode(input_values=i(4) + 65, input_splits=fed([0, 1, 4], tf.int64), output_encoding="UTF-8"),
    lambda: [tf.io.decode_raw(s(2), tf.uint8), tf.io.decode_raw(s(2), tf.int16, fixed_length=8), tf.fingerprint(s(2))],
    lambda: tf.io.decode_csv(s(3), [[0], [0.0]], " "),
    lambda: tf.io.parse_example(records(3), FEATURES),
    lambda: tf.io.parse_single_example(records(), FEATURES),
    lambda: tf.io.parse_sequence_example(records(3), FEATURES, LISTS),
    lambda: tf.io.parse_single_sequence_example(records(), FEATURES, LISTS),
    lambda: raw.ParseExample(
        serialized=records(3), names=tf.constant([], tf.string), sparse_keys=["a"], dense_keys=["b"],
        dense_defaults=[[0.0, 0.0]], sparse_types=[tf.int64], dense_shapes=[[2]],
    ),
    lambda: tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0).lookup(s(2, 3)),
    lambda: [(t := tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, [0, 1])).lookup(s(3)), t.export()],
    lambda: tf.sparse.to_dense(tf.sparse.reorder(tf.sparse.reshape(sparse(), [2, -1]))),
    lambda: [tf.sparse.fill_empty_rows(sparse(), 0.0), tf.sparse.add(sparse(), sparse()), tf.sparse.softmax(sparse())],
    lambda: [tf.sparse.concat(0, [sparse(), sparse()]), tf.sparse.split(sparse(), 2, 1), sparse() * f(4)],
    lambda: [tf.sparse.reduce_sum(sparse(), 1), tf.sparse.slice(sparse(), [0, 0], [2, 2]), tf.sparse.cross([s(2, 1)])],
    lambda: tf.nn.safe_embedding_lookup_sparse(f(5, 3, keep=2), tf.sparse.from_dense(i(2, 3, dtype=tf.int64) + 1)),
    lambda: [tf.sets.size(tf.sets.union(i(2, 3), i(2, 4))), tf.io.serialize_many_sparse(sparse())],
    lambda: [ragged().to_tensor(), ragged().to_tensor(shape=[None, 4, 2]), ragged().to_sparse()],
    lambda: [tf.gather(ragged(), i(3)), tf.ragged.range(i(3) + 2), tf.ragged.range(3), tf.reduce_mean(ragged(), 1)],
]  # fmt: skip

CASES = [*map(with_gradients, DIFFERENTIABLE), *SHAPE_ARITHMETIC, *OTHERS]
