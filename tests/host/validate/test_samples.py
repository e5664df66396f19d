"""A test set, fitted to a model. What does not fit is refused before the board is touched."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from examples import demo
from lite.host.commands.validate._samples import for_model
from lite.host.data.datasets import read_dataset
from lite.host.models.formats import open_network
from tests.harness.tflite_models import Net
from tests.host.data.test_datasets import save

PIXELS = np.load(demo.EXAMPLE / "samples.npy")
LABELS = np.load(demo.EXAMPLE / "labels.npy")
ROWS = [",".join(map(str, image.ravel())) for image in PIXELS]
ECHO = "def predict(x):\n print(x.dtype, list(x.data))\n return x"


@pytest.mark.parametrize(
    "content",
    [
        PIXELS.reshape(10, 64).astype(">f8"),
        PIXELS.reshape(10, 1, 64).astype(np.int64),
        np.asfortranarray(PIXELS[..., None]),
        {"x_test": PIXELS, "y_test": LABELS},
        {"pixels": PIXELS, "noisy": PIXELS + 1},
        "\n".join(ROWS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_samples_arrive_in_the_models_type_and_shape(content):
    samples = np.array(for_model(read_dataset(save(content)), open_network("digits.onnx")).values)
    assert samples.dtype == np.float32 and np.array_equal(samples, PIXELS.reshape(10, 1, 1, 64))


@pytest.mark.parametrize(
    "content, words",
    [
        (PIXELS[:, :7], "data: a sample is [7,8], but the model takes [N,64]"),
        (PIXELS[0], "the first axis must count the samples"),
        (PIXELS[:0], "there are no samples"),
        (PIXELS.astype(complex), "the samples are complex128, but the model takes float32"),
        (PIXELS * 1e300, "does not fit float32"),
        ({"a": PIXELS, "b": PIXELS * 1e300}, "a and b could each be the samples"),
        ("\n".join(f"3,{row}" for row in ROWS), "line 1 is [65], but the model takes [N,64]: name a column"),
        (f"{ROWS[0]},{ROWS[1]}", "line 1 is [128], but the model takes [N,64]"),
        ((demo.EXAMPLE / "samples.npy").read_bytes()[:-1], "cut short"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_wrong_samples(validate, content, words):
    assert validate("--port", "absent", inputs=save(content)).is_refusal(words)


def test_other_wrong_arguments(validate):
    assert validate("--port", "absent", "--plot", "report.pdf").is_refusal("must end in .png")
    assert validate("--port", "absent", "--plot", "no/report.png").is_refusal("cannot write")
    assert validate("--port", "absent", script="absent.py").is_refusal("absent.py: No such file")
    assert validate("--port", "absent", script="samples.npy").is_refusal("must be NAME.py")
    assert validate("--port", "absent").is_refusal("cannot open the port absent")
    assert not Path("report.pdf").exists()


def test_a_table_brings_its_labels_and_the_report_names_its_lines(validate):
    heading = ",".join(["label", "writer", *(f"p{index}" for index in range(64))])
    save("\n".join([heading, *(f"{label},w{label},{row}" for label, row in zip(LABELS, ROWS))]), "set.csv")
    out = validate(script="faulty.py", inputs="set.csv").out
    assert "7 of 10 (70.0%) on the board, 10 of 10 (100.0%) in the reference" in out
    assert "First difference: centered (sample 5, line 7)" in out and "Left out   column writer" in out


def test_a_folder_of_arrays_brings_its_labels(validate):
    for index, (label, image) in enumerate(zip(LABELS, PIXELS)):
        save(image, f"set/{label}/{index}.npy")
    assert validate("--json", inputs="set").json["accuracy"] == {"board": 1, "reference": 1}


def copying_model(dtype, shape, *quantization):
    net = Net()
    x, y = net.input("x", dtype, shape, *quantization), net.tensor("y", dtype, shape, *quantization)
    net.operator("RESHAPE", [x, net.weight("shape", np.int32(shape))], [y])
    Path("model.tflite").write_bytes(net.build([y]))
    return "model.tflite"


@pytest.fixture
def picture():
    Path("set/cat").mkdir(parents=True)
    Image.fromarray(np.uint8([[0, 1], [128, 255]])).save("set/cat/a.png")


@pytest.mark.parametrize("quantization", [(1 / 255, -128), (2 / 255, -1), (1.0, -128)])
def test_pixels_go_to_an_int8_input_less_128(validate, picture, quantization):
    done = validate(code=ECHO, model=copying_model("int8", [1, 2, 2, 1], *quantization), inputs="set")
    assert (done.status, done.err) == (0, "int8 [-128, -127, 0, 127]\n")
    assert "uint8 pixels went to the int8 input as pixel - 128" in done.out


@pytest.mark.parametrize(
    "model, words",
    [
        (
            ("float32", [1, 2, 2, 1]),
            "the images are uint8 and input takes float32, so their scale would be a guess",
        ),
        (("int8", [1, 2, 2, 1], 0.0186, -14), "input takes -2.12 to 2.623, so their scale would be a guess"),
        (("int8", [1, 2, 2, 3], 1.0, -128), "cat/a.png is [2,2], but the model takes [1,2,2,3]"),
    ],
)
def test_a_conversion_that_would_be_a_guess_points_to_a_python_reference(validate, picture, model, words):
    done = validate(code=ECHO, model=copying_model(*model), inputs="set")
    assert done.is_refusal(words) and "Python reference" in done.err


def test_a_plot_never_replaces_a_sample(validate, picture):
    assert validate("--plot", "set/cat/a.png", inputs="set").is_refusal("would overwrite")


def test_sounds_go_as_stored_or_not_at_all(validate):
    Path("set").mkdir()
    soundfile.write("set/a.wav", np.int16([-32768, 7]), 16000)
    done = validate(code=ECHO, model=copying_model("int16", [1, 2]), inputs="set")
    assert (done.status, done.err) == (0, "int16 [-32768, 7]\n")
    assert validate(model=copying_model("float32", [1, 2]), inputs="set").is_refusal("Python reference")


def test_a_tables_whole_numbers_are_quantized_only_if_the_input_can_hold_them(validate):
    model = copying_model("int8", [1, 2], 0.5, -128)
    assert validate(code=ECHO, model=model, inputs=save("0,16\n")).err == "int8 [-128, -96]\n"
    assert validate(code=ECHO, model=model, inputs=save("-128,16\n")).is_refusal("input takes 0 to 127.5")


def test_a_sample_may_be_a_batch(on_onnx):
    graph = "(float[N,2] x) => (float[N,2] logits) { logits = Neg(x) }"
    x = np.float32([[[1, 2], [4, 3], [0, 5]], [[6, 7], [9, 8], [2, 1]]])
    np.save("y.npy", x.argmin(axis=2))
    code = "def predict(x): return [{} for value in x.data]"
    report = on_onnx(graph, code.format("-value"), "--json", "--labels=y.npy", x=x).json
    assert (report["passed"], report["confusion"]) == (True, [[3, 0], [0, 3]])
    report = on_onnx(graph, code.format("-(value % 9)"), "--json", x=x).json
    assert (report["differing"], report["agreement"]) == ([1], 5 / 6)


def test_outputs_may_come_in_a_list_as_from_openmv(on_onnx):
    code = "from array import array\ndef predict(x): return [array('f', [-x[0, 0], -x[0, 1]]){}]"
    x = np.float32([[1, 2], [4, 3]])
    assert on_onnx("(float[1,2] x) => (float[1,2] y) { y = Neg(x) }", code.format(""), x=x).status == 0
    graph = "(float[1,2] x) => (float[1,2] y, float[1,2] z) { y = Neg(x) z = Abs(x) }"
    report = on_onnx(graph, code.format(", x.data"), "--json", x=x).json
    assert (report["passed"], report["unchecked"]) == (True, [])
