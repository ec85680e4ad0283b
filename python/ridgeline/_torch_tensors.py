"""What the operators of `ridgeline.torch` share: how a tensor reaches the extension."""

import torch
from torch import Tensor
from torch.autograd import forward_ad

# The tags of ridge_type.
TYPES = {
    torch.uint8: 1,
    torch.uint16: 3,
    torch.int16: 4,
    torch.int32: 6,
    torch.float32: 9,
    torch.float64: 10,
    torch.float16: 11,
    torch.bfloat16: 12,
}

Described = tuple[int, int, tuple[int, ...], tuple[int, ...]]


def describe(tensor: Tensor | None) -> Described | None:
    if tensor is None:
        return None
    return tensor.data_ptr(), TYPES[tensor.dtype], tensor.shape, tensor.stride()


def place_of(tensor: Tensor) -> tuple[int, int]:
    """Its GPU and that one's current stream, or -1 and the threads that PyTorch may use."""
    if tensor.is_cuda:
        gpu = tensor.get_device()
        return gpu, torch._C._cuda_getCurrentRawStream(gpu)
    if not tensor.is_cpu:
        raise ValueError(f"the tensors are on {tensor.device}; Ridgeline runs on cpu and cuda")
    return -1, torch.get_num_threads()


def is_plain(tensor: Tensor) -> bool:
    """Whether its memory holds its values, and no subclass is to hear of what is done to it."""
    return (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and (tensor.is_cuda or tensor.is_cpu)
        and not tensor.is_neg()
    )


def is_eager() -> bool:
    """Whether nothing is tracing or transforming the operators that run."""
    return not (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
    )


def as_batch(tensor: Tensor, name: str, most_axes: int) -> Tensor:
    """With a batch and channels, if it lacks them."""
    axes = tensor.dim()
    if not 2 <= axes <= most_axes:
        volumes = ", or (N, C, D, H, W)" * (most_axes > 4)
        raise ValueError(f"{name} has {axes} axes; it is (H, W), (C, H, W), (N, C, H, W){volumes}")
    return tensor if axes >= 4 else tensor[(None,) * (4 - axes)]


def refuse_tangents(*tensors: Tensor) -> None:
    """A custom operator would drop them, and so give a derivative of 0."""
    if forward_ad._current_level >= 0 and any(
        forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors
    ):
        raise RuntimeError("ridgeline.torch has no forward-mode derivatives")


def refuse_second_derivative(name: str) -> None:
    raise RuntimeError(f"ridgeline.torch.{name} has no second derivative")
