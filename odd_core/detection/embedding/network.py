"""Running DINOv2-small in onnxruntime."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from odd_core.errors import OddError
from odd_core.imaging.resizing import resize
from odd_core.io.arrays import pack, unpack

PATCH = 14  # pixels
WIDTH = 384  # of a token
_MEAN = np.array([123.675, 116.28, 103.53], np.float32)  # of ImageNet's pixels
_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)
_CACHED_GRIDS = 16


class Weights(NamedTuple):
    """The network as a model file carries it."""

    projection: np.ndarray  # float16 (3 * PATCH**2, WIDTH): from a patch's pixels to its token
    positions: np.ndarray  # float16 (WIDTH, side, side): added to the tokens, after interpolation to their grid
    class_token: np.ndarray  # float32 (WIDTH,)
    transformer: np.ndarray  # uint8: an ONNX model from tokens to tokens

    def to_bytes(self) -> bytes:
        return pack("network", 1, {}, self._asdict())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Weights":
        return cls(**unpack(data, "network", 1)[1])


class Tokens(NamedTuple):
    """Each has unit length."""

    whole: np.ndarray  # float32 (WIDTH,): the class token
    patches: np.ndarray  # float32 (rows * columns, WIDTH)


@contextmanager
def needs_extra(packages: str) -> Iterator[None]:
    """Around the imports of the `learned` extra."""
    try:
        yield
    except ImportError as error:
        raise OddError(f"a model trained with --learned needs the `learned` extra: pip install {packages}") from error


class Network:
    """Threads may share one. Each call runs on its caller's thread alone, and releases the GIL."""

    def __init__(self, weights: Weights) -> None:
        with needs_extra("onnxruntime"):
            import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every shape of photo.
        self._session = onnxruntime.InferenceSession(weights.transformer.tobytes(), options, ["CPUExecutionProvider"])
        self._projection, self._class_token = weights.projection.astype(np.float32), weights.class_token
        self._planes = weights.positions.astype(np.float32)
        self._positions = lru_cache(_CACHED_GRIDS)(self._interpolated_positions)

    def embed(self, rgb: np.ndarray, columns: int, rows: int) -> Tokens:
        """The tokens of a picture, stretched to a grid of patches."""
        pixels = (resize(np.ascontiguousarray(rgb), columns * PATCH, rows * PATCH) - _MEAN) / _DEVIATION
        patches = pixels.reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)
        tokens = np.vstack([self._class_token, patches @ self._projection + self._positions(columns, rows)])
        tokens = self._session.run(None, {"x0": tokens[None]})[0][0]
        tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
        return Tokens(tokens[0], tokens[1:])

    def _interpolated_positions(self, columns: int, rows: int) -> np.ndarray:
        resized = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in self._planes]
        return np.stack(resized, axis=-1).reshape(-1, WIDTH)
