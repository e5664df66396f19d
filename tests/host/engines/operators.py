"""Random quantized .tflite models of one operator each."""

import numpy as np

from tests.harness.tflite_models import Net
from tests.harness.toolchain import ROOT

VERDICTS = ROOT / "tests/cases/verdicts"

IMAGE = [1, 6, 6, 8]
WINDOW = {"stride_w": 1, "stride_h": 1, "padding": "SAME"}


class _Builder:
    def __init__(self, dtype, seed, shape):
        self.net, self.dtype, self.random = Net(), dtype, np.random.default_rng(seed)
        self.mapping = self.any_mapping()
        self.x = self.net.input("x", dtype, shape, **self.mapping)

    def any_mapping(self, scale=0.04):
        scale *= self.random.uniform(0.5, 2)
        if self.dtype == "int16":
            return {"scale": scale / 256}
        return {"scale": scale, "zero_point": int(self.random.integers(-20, 20))}

    def weights(self, shape, axis=0, per_channel=True, bias_type=None):
        """The weights and the bias."""
        scales = np.float32(self.random.uniform(0.001, 0.003, shape[axis] if per_channel else 1))
        scales /= np.float32(1 + np.prod(shape) / shape[axis] / 200)
        bias_type = bias_type or ("int64" if self.dtype == "int16" else "int32")
        bias = self.random.integers(-999, 999, shape[axis]).astype(bias_type)
        return [
            self.net.weight("w", np.int8(self.random.integers(-127, 128, shape)), scales, axis=axis),
            self.net.weight("b", bias, scales * np.float32(self.mapping["scale"])),
        ]

    def finish(self, kind, inputs, shape=IMAGE, mapping=None, **options):
        y = self.net.tensor("y", self.dtype, shape, **(mapping or self.any_mapping()))
        self.net.operator(kind, inputs, [y], **options)
        return self.net.build([y])


def _dense(dtype, seed, width=40, **weights):
    model = _Builder(dtype, seed, [4, width])
    return model.finish("FULLY_CONNECTED", [model.x, *model.weights([30, width], **weights)], [4, 30])


def _svdf(dtype, seed):
    model = _Builder(dtype, seed, [1, 16])
    net, random = model.net, model.random
    inputs = [
        model.x,
        net.weight("features", np.int8(random.integers(-127, 128, [32, 16])), 0.01),
        net.weight("times", np.int8(random.integers(-127, 128, [32, 8])), 0.01),
        net.weight("bias", np.int32(random.integers(-999, 999, 16)), 0.002),
        net.tensor("state", "int8", [1, 256], 0.2, seed % 3, isVariable=True),
    ]
    return model.finish(
        "SVDF", inputs, [1, 16], model.any_mapping(0.5), rank=2, fused_activation_function="RELU"
    )


def _on_an_image(kind, dtype, seed):
    model = _Builder(dtype, seed, IMAGE)
    x, net = model.x, model.net
    if kind == "CONV_2D":
        return model.finish(
            kind, [x, *model.weights([8, 3, 3, 8])], fused_activation_function="RELU6", **WINDOW
        )
    if kind == "DEPTHWISE_CONV_2D":
        return model.finish(kind, [x, *model.weights([1, 3, 3, 8], axis=3)], depth_multiplier=1, **WINDOW)
    if kind == "TRANSPOSE_CONV":
        weights, bias = model.weights([8, 3, 3, 8])
        return model.finish(kind, [net.weight("shape", np.int32(IMAGE)), weights, x, bias], **WINDOW)
    if kind in ("ADD", "SUB", "MUL"):
        other = net.input("z", dtype, IMAGE, **model.any_mapping())
        options = {} if kind == "MUL" else {"pot_scale_int16": False}
        return model.finish(kind, [x, other], mapping=model.any_mapping(0.2), **options)
    if kind == "AVERAGE_POOL_2D":
        return model.finish(kind, [x], mapping=model.mapping, filter_width=2, filter_height=3, **WINDOW)
    if kind in ("MEAN", "SUM"):
        mapping = model.any_mapping(0.02 if kind == "MEAN" else 0.4)
        return model.finish(kind, [x, net.weight("axes", np.int32([1, 2]))], [1, 8], mapping)
    if kind == "SOFTMAX":
        mapping = {"scale": 2**-15} if dtype == "int16" else {"scale": 2**-8, "zero_point": -128}
        return model.finish(kind, [x], mapping=mapping, beta=1.0)
    return model.finish(kind, [x])


def _lstm(dtype, seed):
    """The seed also picks the order of the axes, the cell's scale and its clipping."""
    time_major = bool(seed % 2)
    model = _Builder(dtype, seed, [9, 2, 5] if time_major else [2, 9, 5])
    net, random = model.net, model.random

    def for_each_gate(shape, dtype, scale):
        arrays = (random.integers(-127, 128, shape).astype(dtype) for _ in range(4))
        return [net.weight("w", array, scale) for array in arrays]

    bias_type = "int64" if dtype == "int16" else "int32"
    hidden = model.any_mapping(0.008)
    inputs = [
        model.x,
        *for_each_gate([7, 5], "int8", 0.004),
        *for_each_gate([7, 7], "int8", 0.01),
        *[None] * 3,
    ]
    inputs += [*for_each_gate([7], bias_type, 0.004 * model.mapping["scale"]), None, None]
    inputs.append(net.tensor("hidden", dtype, [2, 7], **hidden, isVariable=True))
    inputs.append(net.tensor("cell", "int16", [2, 7], 2.0 ** -(10 + seed), isVariable=True))
    return model.finish(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs + [None] * 4,
        [9, 2, 7] if time_major else [2, 9, 7],
        hidden,
        fused_activation_function="TANH",
        cell_clip=seed / 2,
        time_major=time_major,
    )


_DENSE = {
    "dense": {"per_channel": False},
    "dense by channel": {},
    "dense with a 32-bit bias": {"bias_type": "int32"},
    "wide dense": {"width": 4000},  # its sums pass what a float32 holds
}
_IMAGE_KINDS = (
    "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV ADD SUB MUL AVERAGE_POOL_2D MEAN SUM SOFTMAX QUANTIZE RELU"
)
CASES = [(kind, dtype) for kind in (*_DENSE, *_IMAGE_KINDS.split()) for dtype in ("int8", "int16")]
CASES.append(("SVDF", "int8"))


def model_of(kind, dtype, seed):
    """The bytes of a model."""
    if kind in _DENSE:
        return _dense(dtype, seed, **_DENSE[kind])
    if kind == "LSTM":
        return _lstm(dtype, seed)
    return _svdf(dtype, seed) if kind == "SVDF" else _on_an_image(kind, dtype, seed)


def random_runs(network, count, seed=0):
    """Integer inputs over their whole range."""
    random = np.random.default_rng(seed)

    def value(spec):
        if spec.dtype == "float32":
            return random.random(spec.shape, np.float32)
        limits = np.iinfo(spec.dtype)
        return random.integers(limits.min, limits.max, spec.shape, spec.dtype, endpoint=True)

    return [{spec.name: value(spec) for spec in network.inputs} for _ in range(count)]


def outputs(network, runs, **options):
    """The first output of each run, stacked."""
    key = network.output_keys[0]
    return np.array([values[key] for values in network.compute(runs, [key], **options)])
