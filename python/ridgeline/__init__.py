"""Array operations at the limit of the CPU or the NVIDIA GPU, whichever is faster.

>>> import ridgeline
>>> ridgeline.correlate([[1.0, 2.0, 3.0]], [[1, 1, 1]])
array([[3., 6., 5.]])

Every operation takes the keywords in `Options`, such as `device="gpu"`.
"""

import _ridgeline_native

from ._core import version as __version__
from ._errors import DataError, GpuError, GpuMemoryError, NoGpuError, VerifyError
from ._expressions import Expression, evaluate
from ._gpu_array import GpuArray
from ._images import (
    Similarity,
    SsimGradient,
    convolve,
    correlate,
    named_kernel,
    psnr,
    ssim,
    ssim_gradient,
)
from ._matrices import ConvergenceError, Solution, matvec, solve
from ._memory import copy, pinned_empty, synchronize, to_gpu
from ._meshes import MeshProperties, TetraSums, mesh_properties, tetra_sums, tetra_volumes
from ._queries import Query, query
from ._reports import Report, Roofs, measure_roofs, report
from ._sparse import SparseMatrix
from ._table import Table
from ._types import Options
from ._windows import gaussian, window

_ridgeline_native.find_nvidia_wheels()

__all__ = [
    "ConvergenceError",
    "DataError",
    "Expression",
    "GpuArray",
    "GpuError",
    "GpuMemoryError",
    "MeshProperties",
    "NoGpuError",
    "Options",
    "Query",
    "Report",
    "Roofs",
    "Similarity",
    "Solution",
    "SparseMatrix",
    "SsimGradient",
    "Table",
    "TetraSums",
    "VerifyError",
    "__version__",
    "convolve",
    "copy",
    "correlate",
    "evaluate",
    "gaussian",
    "matvec",
    "measure_roofs",
    "mesh_properties",
    "named_kernel",
    "pinned_empty",
    "psnr",
    "query",
    "report",
    "solve",
    "ssim",
    "ssim_gradient",
    "synchronize",
    "tetra_sums",
    "tetra_volumes",
    "to_gpu",
    "window",
]

# Tracebacks and pickles then use the public names.
for _name in set(__all__) - {"__version__"}:
    globals()[_name].__module__ = __name__
