"""Random small networks, and a board that runs them in NumPy, rightly or with one fault.

The board shares no code with lite or the engines. Its int8 kernels work in integers, as TFLite Micro's do.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PRODUCTS = ("conv", "depthwise", "dense")


class Mapping(NamedTuple):
    scale: float
    zero: int

    @classmethod
    def of(cls, values):
        low, high = min(values.min(), 0), max(values.max(), 1e-3)
        scale = float(np.float32((high - low) / 255))
        return cls(scale, round(-128 - low / scale))

    def stored(self, real):
        return np.int8(np.clip(np.round(real / self.scale) + self.zero, -128, 127))


@dataclass
class Layer:
    """Images are NHWC, and weights have their output channel first."""

    kind: str  # one of PRODUCTS, or "average", "max", "add", "flatten" or "softmax"
    weights: np.ndarray = None
    bias: np.ndarray = None
    stride: int = 1
    padding: tuple = ((0, 0), (0, 0))
    relu: bool = False
    shape: tuple = ()
    # Of an int8 network:
    scales: np.ndarray = None
    inputs: list = field(default_factory=list)
    output: Mapping = None
    rounding: str = ""  # in place of the network's


class Fault(NamedTuple):
    layer: int = -1
    kind: str = ""  # the cause that lite should give; `damage` has none
    amount: float = 0


def _same(length, size, stride):
    total = max(0, (math.ceil(length / stride) - 1) * stride + size - length)
    return total // 2, total - total // 2


def _sums(layer, x, fault, pad_value=0):
    if layer.kind == "dense":
        sums = x @ layer.weights.T.astype(x.dtype)
    else:
        padding = [each[::-1] if fault == "padding_side" else each for each in layer.padding]
        x = np.pad(x, [(0, 0), *padding, (0, 0)], constant_values=pad_value)
        windows = sliding_window_view(x, layer.weights.shape[1:3], (1, 2))[
            :, :: layer.stride, :: layer.stride
        ]
        product = "nhwcij,oijc->nhwo" if layer.kind == "conv" else "nhwcij,cijo->nhwc"
        sums = np.einsum(product, windows, layer.weights.astype(x.dtype))
    return sums if fault == "missing_bias" else sums + layer.bias


def _squares(x):
    return sliding_window_view(x, (2, 2), (1, 2))[:, ::2, ::2]


def _rescaled(sums, multiplier, rounding):
    fraction, exponent = np.frexp(multiplier)
    product = sums * np.round(fraction * 2**31).astype(np.int64)
    shift = -exponent.astype(np.int64)
    if rounding == "down":
        return product >> (31 + shift)
    if rounding == "once":
        return (product + (1 << (30 + shift))) >> (31 + shift)
    high = ((product << np.maximum(-shift, 0)) + (1 << 30)) >> 31
    shift = np.maximum(shift, 0)
    return np.sign(high) * ((np.abs(high) + ((1 << shift) >> 1)) >> shift)


class Network:
    """`planar` is for ONNX, which flattens an image channel by channel."""

    def __init__(self, random, quantized, planar, channels=None):
        self.random, self.quantized, self.planar, self.layers = random, False, planar, []
        self.rounding = random.choice(["once", "twice"])
        self.shape = (1, *random.integers(5, 13, 2).tolist(), int(random.integers(1, 4)))
        self.shape = (*self.shape[:3], channels or self.shape[3])
        self._middle = random.uniform(0, 1.5)
        self._seen = [self.samples(16)]  # each layer's values, to calibrate on
        self._add_layers()
        if quantized:
            self._quantize()

    def _add_layers(self):
        random = self.random
        for _ in range(random.integers(1, 5)):
            self._add_block()
        self._add(Layer("flatten"))
        for _ in range(random.integers(0, 3)):
            self._add_product("dense", int(random.integers(8, 65)))
        self._add_product("dense", int(random.integers(4, 13)), relu=False)
        if random.integers(2):
            self._add(Layer("softmax"))

    def samples(self, count):
        return np.float32(self.random.normal(self._middle, 1, (count, *self.shape[1:])))

    def _add(self, layer):
        self.layers.append(layer)
        self._seen.append(self._in_floats(layer, self._seen, Fault()))
        layer.shape = (1, *self._seen[-1].shape[1:])

    def _add_product(self, kind, channels, relu=None, size=None, strides=(1, 2)):
        random, x = self.random, self._seen[-1]
        size, stride = size or int(random.integers(1, 5)), int(random.choice(strides))
        shape = {"conv": (size, size, x.shape[-1]), "depthwise": (size, size, 1), "dense": x.shape[1:]}[kind]
        gains = random.uniform(0.5, 2, (channels, *[1] * len(shape))) / math.sqrt(math.prod(shape))
        weights = np.float32(random.normal(size=(channels, *shape)) * gains)
        bias = np.float32(random.normal(size=channels) * 10 ** random.uniform(-2, 0))
        layer = Layer(kind, weights, bias, relu=bool(random.integers(3)) if relu is None else relu)
        if kind != "dense":
            layer.stride, layer.padding = stride, tuple(_same(each, size, stride) for each in x.shape[1:3])
        self._add(layer)

    def _add_block(self):
        kind = self.random.choice(["conv", "conv", "depthwise", "add", "average", "max"])
        _, height, width, channels = self._seen[-1].shape
        if kind == "add":
            self._add_product("conv", channels, strides=[1])
            self._add(Layer("add"))
        elif kind == "depthwise":
            self._add_product("depthwise", channels)
        elif kind == "conv" or min(height, width) == 1:
            self._add_product("conv", int(self.random.integers(4, 17)))
        else:
            self._add(Layer(str(kind)))

    def _quantize(self):
        self.quantized, self.input = True, Mapping.of(self._seen[0])
        mappings = [self.input]
        for layer, seen in zip(self.layers, self._seen[1:]):
            layer.inputs = mappings[:-3:-1]
            fixed = {
                **dict.fromkeys(("average", "max", "flatten"), mappings[-1]),
                "softmax": Mapping(1 / 256, -128),
            }
            layer.output = fixed.get(layer.kind) or Mapping.of(seen)
            mappings.append(layer.output)
            if layer.kind in PRODUCTS:
                peaks = np.abs(layer.weights).reshape(len(layer.weights), -1).max(1)
                layer.scales = np.float32(peaks if self.random.integers(4) else [peaks.max()]) / 127
                layer.weights = np.int8(np.round(layer.weights.T / layer.scales).T)
                layer.bias = np.int32(np.round(layer.bias / (layer.scales * layer.inputs[0].scale)))

    def _moved(self, layer, x):
        if layer.kind == "max":
            return _squares(x).max((-1, -2))
        return (x.transpose(0, 3, 1, 2) if self.planar else x).reshape(len(x), -1)

    def _in_floats(self, layer, values, fault):
        x = values[-1]
        if layer.kind in PRODUCTS:
            y = _sums(layer, x, fault.kind)
            y = np.maximum(y, 0) if layer.relu and fault.kind != "not_clipped" else y
        elif layer.kind == "softmax":
            y = np.exp(x - x.max(-1, keepdims=True))
            y /= y.sum(-1, keepdims=True)
        elif layer.kind in ("add", "average"):
            y = x + values[-2] if layer.kind == "add" else _squares(x).mean((-1, -2))
        else:
            y = self._moved(layer, x)
        changed = {"scale": y * np.float32(1 + fault.amount / 100), "truncated": np.trunc(y)}
        return changed.get(fault.kind, y)

    def _in_integers(self, layer, values, fault):
        x, (scale, zero), output = np.int64(values[-1]), layer.inputs[0], layer.output
        rounding = "down" if fault.kind == "rounding" else layer.rounding or self.rounding
        if layer.kind in PRODUCTS:
            used = (0, zero + fault.amount)[fault.amount % 2] if fault.kind == "input_zero_point" else zero
            sums = _sums(layer, x - used, fault.kind, -zero if fault.kind == "padding_value" else 0)
            scales = layer.scales[:1] if fault.kind == "per_tensor_scale" else layer.scales
            y = _rescaled(sums, np.float64(scales) * scale / output.scale, rounding)
        elif layer.kind == "add":
            unit = 2 * max(each.scale for each in layer.inputs)
            terms = (
                _rescaled((np.int64(value) - each.zero) << 20, each.scale / unit, self.rounding)
                for value, each in zip(values[::-1], layer.inputs)
            )
            y = _rescaled(sum(terms), unit / 2**20 / output.scale, rounding)
        elif layer.kind == "average":
            sums = _squares(x).sum((-1, -2))
            ways = {
                "down": sums >> 2,
                "once": (sums + 2) >> 2,
                "twice": np.sign(sums) * ((abs(sums) + 2) >> 2),
            }
            y = ways[rounding] - zero
        elif layer.kind == "softmax":
            y = np.round(self._in_floats(layer, [np.float32(x * scale)], Fault()) * 256)
        else:
            y = self._moved(layer, x) - zero
        y = np.maximum(y, 0) if layer.relu else y
        return np.int8(np.clip(y + output.zero + fault.amount * (fault.kind == "offset"), -128, 127))

    def run(self, x, fault=Fault()):  # noqa: B008 (a tuple)
        """The input and each layer's output, for a batch."""
        return self.run_stored(self.input.stored(x) if self.quantized else x, fault)

    def run_stored(self, x, fault):
        """The same, for an input that has the network's own type."""
        values = [x]
        for index, layer in enumerate(self.layers):
            kernel = self._in_integers if self.quantized else self._in_floats
            values.append(kernel(layer, values, fault if index == fault.layer else Fault()))
            if (index, "damage") == fault[:2]:  # one value of each run is overwritten
                rows = values[-1] = values[-1].copy()
                rows = rows.reshape(len(x), -1)
                rows[:, rows.shape[1] // 2] = rows[:, rows.shape[1] // 2] ^ 0x20 if self.quantized else np.pi
        return values

    def faults(self, index):
        """The kinds that can be planted in a layer."""
        layer, kinds = self.layers[index], ["damage"]
        if layer.kind in PRODUCTS:
            kinds += ["missing_bias"] + ["padding_side"] * any(a != b for a, b in layer.padding)
        if not self.quantized:
            return kinds + ["scale", "truncated"] + ["not_clipped"] * layer.relu
        kinds += ["offset", "rounding"] * (layer.kind in (*PRODUCTS, "add", "average"))
        if layer.kind in PRODUCTS:
            kinds += ["input_zero_point"] + ["per_tensor_scale"] * (len(layer.scales) > 1)
            kinds += ["padding_value"] * any(map(any, layer.padding))
        return kinds


class DeepNetwork(Network):
    """Some twenty layers, with residual additions: enough for one step of rounding to grow to many."""

    def _add_layers(self):
        channels = int(self.random.integers(8, 17))
        self._add_product("conv", channels, relu=True, size=3, strides=[1])
        for _ in range(self.random.integers(5, 8)):
            self._add_product(str(self.random.choice(["conv", "depthwise"])), channels, True, 3, strides=[1])
            self._add_product("conv", channels, strides=[1])
            self._add(Layer("add"))
        self._add(Layer("average"))
        self._add(Layer("flatten"))
        self._add_product("dense", 10, relu=False)
        if self.random.integers(2):
            self._add(Layer("softmax"))
