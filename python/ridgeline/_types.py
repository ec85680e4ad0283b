"""The types in the functions' signatures."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import DTypeLike, NDArray

# NumPy, any buffer, any DLPack tensor, or nested lists. A result is of the input's kind.
Array: TypeAlias = Any
# "u8", "f32" and so on, counting bits as the command does; or a NumPy dtype.
Type: TypeAlias = DTypeLike | None
Point: TypeAlias = Sequence[float] | NDArray[Any]
Axes: TypeAlias = int | Sequence[int] | None
Border: TypeAlias = Literal["zero", "constant", "replicate", "symmetric", "mirror", "wrap"]
LoopBorder: TypeAlias = Border | Literal["keep"]
Shape: TypeAlias = Literal["same", "full", "valid"]
Rounding: TypeAlias = Literal["even", "away"]
Transfer: TypeAlias = Literal["auto", "copied", "mapped"]


class Options(TypedDict, total=False):
    """The keywords that every operation takes.

    device: "auto" (the default) predicts which is faster. "gpu" never falls back.
    threads: at most this many CPU threads. Default: all that are allowed.
    gpu_memory: at most this many bytes of working memory on the GPU.
    expected_calls: how many such calls will follow, for "auto" to spread one-off costs over.
    explain: time the phases, for `report`.
    verify: also run the plain reference, and raise `VerifyError` past the error bound.
    """

    device: Literal["auto", "cpu", "gpu"] | None
    threads: int | None
    gpu_memory: int | None
    expected_calls: int | None
    explain: bool
    verify: bool
