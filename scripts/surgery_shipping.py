"""The checks of check_surgery.py that take what tftui wrote through other tools, and compare with the source."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import surgery_models
import tensorflow as tf
import tf2onnx
import tf_keras
from ai_edge_litert.interpreter import Interpreter

v1 = tf.compat.v1
SHAPE = (2, 8, 8, 3)
IMAGES = surgery_models.RANDOM.random(SHAPE, "f")


def switched(x: tf.Tensor) -> tf.Tensor:
    """As training scripts write it: batch norm under a `cond`, dropout by `keep_prob`, and a fixed batch."""
    training, keep_prob = v1.placeholder(tf.bool, [], "is_training"), v1.placeholder(tf.float32, [], "keep_prob")
    hidden = tf.nn.conv2d(x, surgery_models.variable("filter", 3, 3, 3, 4), 1, "SAME")
    scale, offset, mean = (surgery_models.variable(name, 4) for name in ("gamma", "beta", "moving_mean"))
    variance = v1.get_variable("moving_variance", initializer=np.float32([0.5, 1, 2, 3]))

    def learn() -> tf.Tensor:
        result, batch_mean, _ = v1.nn.fused_batch_norm(hidden, scale, offset)
        with tf.control_dependencies([v1.assign_sub(mean, 0.1 * (mean - batch_mean))]):
            return tf.identity(result)

    def infer() -> tf.Tensor:
        return v1.nn.fused_batch_norm(hidden, scale, offset, mean, variance, is_training=False)[0]

    flat = tf.reshape(tf.nn.relu(tf.cond(training, learn, infer)), [SHAPE[0], 256])
    return tf.nn.softmax(tf.nn.dropout(flat, 1 - keep_prob) @ surgery_models.variable("w", 256, 5))


def sources(folder: Path) -> Iterator[Path]:
    for kind, (resource, functional) in {"reference": (False, False), "functional": (True, True)}.items():
        name = f"switched-{kind}"
        yield surgery_models.save_checkpoint(switched, folder / name / name, resource, functional, SHAPE)
    layers = tf_keras.layers
    stack = [layers.Conv2D(4, 3), layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.5), layers.Flatten()]
    model = tf_keras.Sequential([layers.Input(SHAPE[1:], name="x"), *stack, layers.Dense(5, name="y")])
    model.set_weights([surgery_models.RANDOM.uniform(0.1, 1, weight.shape) for weight in model.get_weights()])
    tf.saved_model.save(model, str(folder / "keras2-convolutional"))
    yield folder / "keras2-convolutional"


def source_result(source: Path) -> np.ndarray:
    if source.is_dir():
        return run_signature(source, IMAGES)
    with tf.Graph().as_default(), v1.Session() as session:
        v1.train.import_meta_graph(str(source)).restore(session, str(source.with_suffix("")))
        return session.run("y:0", {"x:0": IMAGES, "is_training:0": False, "keep_prob:0": 1.0})


def run_signature(folder: Path, x: np.ndarray) -> np.ndarray:
    loaded = tf.saved_model.load(str(folder))
    return loaded.signatures["serving_default"](x=tf.constant(x))["y"].numpy()


def run_tflite(converter: Any, x: np.ndarray) -> np.ndarray:
    interpreter = Interpreter(model_content=converter.convert())
    (given,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    interpreter.resize_tensor_input(given["index"], x.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(given["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(result["index"])


def run_onnx(frozen: Path, x: np.ndarray) -> np.ndarray:
    graph = v1.GraphDef.FromString(frozen.read_bytes())
    model, _ = tf2onnx.convert.from_graph_def(graph, input_names=["x:0"], output_names=["y:0"])
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x:0": x})[0]


def require_close(got: np.ndarray, wanted: np.ndarray, runtime: str) -> None:
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-6, strict=True, err_msg=runtime)


class ShippingChecks:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder

    def write(self, command: str, source: Path, file: str, *flags: str) -> Path:
        words = [self.binary, command, source, "--outputs", "y", *flags, "-o", self.folder / file, "--force", "--json"]
        done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return Path(json.loads(done.stdout)["path"])

    def optimized(self, source: Path) -> None:
        """With the batch opened, and fed another than the source has."""
        flags = ["--optimize", "--strip-defaults", "--input-shape", "x=-1,8,8,3"]
        frozen, x, wanted = self.write("freeze", source, "optimized.pb", *flags), IMAGES[:1], source_result(source)[:1]
        with tf.Graph().as_default(), v1.Session() as session:
            tf.import_graph_def(v1.GraphDef.FromString(frozen.read_bytes()), name="")
            require_close(session.run("y:0", {"x:0": x}), wanted, "TensorFlow")
        converter = v1.lite.TFLiteConverter.from_frozen_graph(str(frozen), ["x"], ["y"])
        require_close(run_tflite(converter, x), wanted, "TFLite")
        require_close(run_onnx(frozen, x), wanted, "ONNX Runtime")

    def exported(self, source: Path) -> None:
        """From the source, with and without optimising, and from its frozen graph."""
        frozen, wanted = self.write("freeze", source, "optimized.pb", "--optimize"), source_result(source)
        for model, flags in ((source, []), (source, ["--optimize"]), (frozen, [])):
            folder = self.write("export", model, "export/1", *flags)
            require_close(run_signature(folder, IMAGES), wanted, "tf.saved_model.load")
            require_close(run_tflite(tf.lite.TFLiteConverter.from_saved_model(str(folder)), IMAGES), wanted, "TFLite")
            with tf.Graph().as_default(), v1.Session() as session:
                v1.saved_model.load(session, ["serve"], str(folder))
                require_close(session.run("y:0", {"x:0": IMAGES}), wanted, "a session")

    def command_line_tools(self, source: Path) -> None:
        folder, wanted = self.write("export", source, "export/2", "--optimize"), source_result(source)
        np.save(self.folder / "x.npy", IMAGES)
        signature = [f"--dir={folder}", "--tag_set=serve", "--signature_def=serving_default"]
        files = [f"--inputs=x={self.folder / 'x.npy'}", f"--outdir={self.folder}"]
        onnx = self.folder / "exported.onnx"
        for command in (
            ["tensorflow.python.tools.saved_model_cli", "show", f"--dir={folder}", "--all"],
            ["tensorflow.python.tools.saved_model_cli", "run", *signature, *files],
            ["tf2onnx.convert", f"--saved-model={folder}", f"--output={onnx}"],
        ):
            done = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        require_close(np.load(self.folder / "y.npy"), wanted, "saved_model_cli")
        require_close(onnxruntime.InferenceSession(onnx).run(None, {"x": IMAGES})[0], wanted, "ONNX Runtime")
