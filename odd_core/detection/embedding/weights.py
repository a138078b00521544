"""Fetching the published weights of DINOv2-small, and building from them the int8 network that a model carries."""

import hashlib
import math
from collections.abc import Mapping

import numpy as np

from odd_core.detection.embedding.network import WIDTH, Weights, needs_extra
from odd_core.errors import OddError
from odd_core.io import files

with needs_extra("onnxruntime onnx safetensors huggingface-hub"):
    import huggingface_hub
    import onnx
    import onnxruntime  # noqa: F401  Training runs the network last, which is late to learn that it cannot.
    import safetensors.numpy

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # With a commit named, the client uses its copy without asking.
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_LAYERS, _HEADS = 12, 6
_LARGEST = 64  # of a quantised weight: with more, sums overflow on x86 processors that lack VNNI
_MODEL = """
<ir_version: 10, opset_import: ["": 17, "com.microsoft": 1]>
dinov2 (float[1, n, {width}] x0) => (float[1, n, {width}] tokens) {{ {nodes} }}
"""

_Published = Mapping[str, np.ndarray]


def load_weights(folder: str | None = None) -> Weights:
    """From a folder that holds FILE, or else from Hugging Face, whose client keeps a copy for the next time."""
    path = files.join(folder, FILE) if folder else _download()
    if hashlib.sha256(data := files.read(path)).hexdigest() != SHA256:
        raise OddError(f"{path} is damaged, or is not the {FILE} of {REPOSITORY}: its SHA-256 should be {SHA256}")
    published = safetensors.numpy.load(data)
    projection, positions = "embeddings.patch_embeddings.projection", published["embeddings.position_embeddings"][0]
    planes = (positions[1:] + published[f"{projection}.bias"]).T.reshape(WIDTH, math.isqrt(len(positions)), -1)
    return Weights(
        projection=published[f"{projection}.weight"].reshape(WIDTH, -1).T.astype(np.float16, order="C"),
        positions=planes.astype(np.float16, order="C"),
        class_token=published["embeddings.cls_token"][0, 0] + positions[0],
        transformer=np.frombuffer(_transformer(published), np.uint8),
    )


def _download() -> str:
    verbosity = huggingface_hub.logging.get_verbosity()
    huggingface_hub.logging.set_verbosity_error()  # It would log each retry.
    try:
        return huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION)
    except Exception as error:  # The client passes on those of its HTTP and Xet libraries, which share no base.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        advice = f"Or name a folder that holds its {FILE} with --weights."
        raise OddError(f"cannot download {REPOSITORY} from Hugging Face: {cause}. {advice}") from error
    finally:
        huggingface_hub.logging.set_verbosity(verbosity)


def _transformer(published: _Published) -> bytes:
    """The blocks as an ONNX model. Each helper adds a node in ONNX's text syntax, and returns its output's name."""
    nodes, constants = list[str](), list[onnx.TensorProto]()

    def constant(array: np.ndarray) -> str:
        constants.append(onnx.numpy_helper.from_array(array, f"c{len(constants)}"))
        return constants[-1].name

    def node(operator: str, *inputs: str) -> str:
        nodes.append(f"x{len(nodes) + 1} = {operator} ({', '.join(inputs)})")
        return f"x{len(nodes)}"

    def norm(x: str, name: str) -> str:
        gain, bias = constant(published[f"{name}.weight"]), constant(published[f"{name}.bias"])
        return node("LayerNormalization <epsilon = 1e-6>", x, gain, bias)

    def linear(x: str, name: str, gain: np.ndarray | int = 1) -> str:
        matrix, bias = published[f"{name}.weight"].T, published[f"{name}.bias"]
        step = abs(matrix).max(axis=0) / _LARGEST
        quantised, no_zero_point = constant(np.rint(matrix / step).astype(np.int8)), '""'
        inputs = x, quantised, constant(step * gain), no_zero_point, constant(bias * gain)
        return node("com.microsoft.DynamicQuantizeMatMul", *inputs)

    x = "x0"
    for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
        y = norm(x, f"{layer}.norm1")
        heads = (linear(y, f"{layer}.attention.attention.{name}") for name in ("query", "key", "value"))
        y = node(f"com.microsoft.MultiHeadAttention <num_heads = {_HEADS}>", *heads)
        x = node("Add", x, linear(y, f"{layer}.attention.output.dense", published[f"{layer}.layer_scale1.lambda1"]))
        y = node("com.microsoft.Gelu", linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
        x = node("Add", x, linear(y, f"{layer}.mlp.fc2", published[f"{layer}.layer_scale2.lambda1"]))
    nodes.append(f"tokens = Identity ({norm(x, 'layernorm')})")
    model = onnx.parser.parse_model(_MODEL.format(width=WIDTH, nodes="\n".join(nodes)))
    model.graph.initializer.extend(constants)
    return model.SerializeToString()
