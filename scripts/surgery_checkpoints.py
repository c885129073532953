"""The checks of check_surgery.py that are about values: `resave`, `--ema` and `weights -o`."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors.numpy
import surgery_models
import tensorflow as tf
import tf_keras

v1 = tf.compat.v1
INPUT = np.float32([[0.5, -1, 2, 0.25]])


def contents(prefix: Path) -> dict[str, Any]:
    reader = tf.train.load_checkpoint(str(prefix))
    return {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}


class Dense(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self.kernel, self.bias = (tf.Variable(surgery_models.RANDOM.random(size, "f")) for size in ((4, 4), 4))


def network(**parts: object) -> tf.Module:
    module = tf.Module()
    for name, part in parts.items():
        setattr(module, name, part)
    return module


def train(optimizer: Any, variables: list[tf.Variable]) -> None:
    for _ in range(3):
        optimizer.apply_gradients([(tf.ones_like(variable), variable) for variable in variables])


class CheckpointChecks:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder

    def write(self, *args: object, file: str = "resaved/model.ckpt") -> Path:
        words = [str(word) for word in (self.binary, *args, "-o", self.folder / file, "--force", "--json")]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return Path(json.loads(done.stdout)["path"])

    def resaved(self, meta: Path) -> None:
        """Under a new scope the values are the same, and matched to the graph again its own saver restores them."""
        original = contents(meta.with_suffix(""))
        scoped = self.write("resave", meta, "--rename", "=net/", file="scoped/model.ckpt")
        assert tf.train.latest_checkpoint(str(scoped.parent)) == str(scoped)
        np.testing.assert_equal(contents(scoped), {f"net/{key}": value for key, value in original.items()})
        results = []
        for prefix in (meta.with_suffix(""), self.write("resave", scoped, "--match", meta)):
            with tf.Graph().as_default(), v1.Session() as session:
                v1.train.import_meta_graph(str(meta), clear_devices=True).restore(session, str(prefix))
                results.append(session.run(v1.global_variables()))
        np.testing.assert_equal(*results)

    def many_keys_of_v1(self, prefix: Path) -> None:
        """Enough keys for an index of several blocks."""
        values = {f"layer_{at}/{'long_' * 20}name": np.float32([at, -at]) for at in range(1500)}
        values["words"] = np.array([b"", b"\xff" * 300], dtype=object)
        tf.raw_ops.Save(filename=str(prefix), tensor_names=list(values), data=list(values.values()))
        result = self.write("resave", prefix)
        assert Path(f"{result}.index").exists()
        np.testing.assert_equal(contents(result), values)

    def averages(self, prefix: Path) -> None:
        def output(restore: Callable[[Any], object]) -> np.ndarray:
            with v1.Session() as session:
                restore(session)
                return session.run("y:0", {"x:0": INPUT})

        with tf.Graph().as_default():
            y = tf.identity(surgery_models.partitioned(v1.placeholder(tf.float32, [None, 4], "x")), "y")
            plain, step = v1.train.Saver(), v1.train.AdamOptimizer(0.5).minimize(tf.reduce_sum(y))
            average = tf.train.ExponentialMovingAverage(0.5)
            update = average.apply(v1.trainable_variables())
            with v1.Session() as session:
                for operation in (v1.global_variables_initializer(), step, update, step):
                    session.run(operation, {"x:0": INPUT})
                v1.train.Saver().save(session, str(prefix))
                session.run([weight.assign(average.average(weight)) for weight in v1.trainable_variables()])
                wanted = session.run(y, {"x:0": INPUT})
            slim = self.write("resave", prefix, "--ema", "--drop-optimizer")
            assert sorted(contents(slim)) == ["columns", "rows"]
            np.testing.assert_equal(output(lambda session: plain.restore(session, str(slim))), wanted)
        with tf.Graph().as_default():
            frozen = self.write("freeze", prefix, "--outputs", "y", "--ema", file="averaged.pb")
            tf.import_graph_def(v1.GraphDef.FromString(frozen.read_bytes()), name="")
            np.testing.assert_allclose(output(lambda _: None), wanted, rtol=1e-6)

    def keras_averages(self, prefix: Path) -> None:
        for library in (tf_keras, keras):
            model = library.Sequential([library.Input((4,)), library.layers.Dense(3)])
            optimizer = library.optimizers.Adam(0.5, use_ema=True, ema_momentum=0.5)
            train(optimizer, model.trainable_variables)
            tf.train.Checkpoint(model=model, optimizer=optimizer).write(str(prefix))
            last = model.get_weights()
            optimizer.finalize_variable_values(model.trainable_variables)
            wanted = model.get_weights()
            assert not np.allclose(last[0], wanted[0])
            model.set_weights(last)
            slim = self.write("resave", prefix, "--ema", "--drop-optimizer")
            tf.train.Checkpoint(model=model).read(str(slim)).assert_consumed()
            np.testing.assert_equal(model.get_weights(), wanted)

    def objects(self, prefix: Path) -> None:
        """Python objects that were renamed, swapped or nested anew get their values, and so do their slots."""

        def state(layers: list[Dense], **more: object) -> dict[str, Any]:
            optimizer = tf_keras.optimizers.legacy.Adam()
            train(optimizer, [variable for layer in layers for variable in layer.variables])
            table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
            return {"optimizer": optimizer, "numbers": iter(tf.data.Dataset.range(9)), "table": table, **more}

        first, second = Dense(), Dense()
        saved = state([first, second], net=network(a=first, b=second))
        saved["table"].insert(["word"], np.int64([7]))
        next(saved["numbers"])
        tf.train.Checkpoint(**saved).write(str(prefix))
        layouts: dict[tuple[str, ...], Callable[[Dense, Dense], dict[str, object]]] = {
            ("net/a/=net/first/",): lambda a, b: {"net": network(first=a, b=b)},
            ("net/a/=net/b/", "net/b/=net/a/"): lambda a, b: {"net": network(a=b, b=a)},
            ("net/=",): lambda a, b: {"a": a, "b": b},
            ("net/=model/body/",): lambda a, b: {"model": network(body=network(a=a, b=b))},
        }
        for renames, layout in layouts.items():
            a, b = Dense(), Dense()
            objects = state([a, b], **layout(a, b))
            objects["optimizer"].get_slot(b.bias, "m").assign(tf.zeros(4))
            objects["words"] = objects.pop("table")
            flags = [f"--rename={rename}" for rename in (*renames, "table/=words/")]
            tf.train.Checkpoint(**objects).read(str(self.write("resave", prefix, *flags))).assert_consumed()
            np.testing.assert_equal([a.kernel.numpy(), b.bias.numpy()], [first.kernel.numpy(), second.bias.numpy()])
            slots = objects["optimizer"].get_slot(b.bias, "m"), saved["optimizer"].get_slot(second.bias, "m")
            np.testing.assert_array_equal(*slots)
            assert (next(objects["numbers"]), objects["words"].lookup(tf.constant("word"))) == (1, 7)

        dropped = self.write("resave", prefix, "--drop-optimizer", "--drop=net/b", "--drop=numbers", "--drop=table")
        a = Dense()
        tf.train.Checkpoint(net=network(a=a)).read(str(dropped)).assert_consumed()
        np.testing.assert_array_equal(a.kernel, first.kernel)

    def arrays(self, meta: Path) -> None:
        stored = contents(meta.with_suffix(""))
        with np.load(self.write("weights", meta, "--all", file="weights.npz")) as npz:
            as_numpy = {
                key: np.asarray(value, "S") if "O" in np.asarray(value).dtype.char else value
                for key, value in stored.items()
            }
            np.testing.assert_equal({key: npz[key] for key in stored}, as_numpy)
        loaded = safetensors.numpy.load_file(self.write("weights", meta, "--all", file="weights.safetensors"))
        for key, value in stored.items():
            if np.asarray(value).dtype.kind in "biuf":
                np.testing.assert_array_equal(loaded[key], value, strict=True)
