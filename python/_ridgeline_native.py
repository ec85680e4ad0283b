"""Starts the `ridge` command that the package carries. This is outside the package so that the
command does not wait for NumPy to load."""

import os
import sys

# _signal is signal without the enums, which take longer to import than `ridge` takes to run.
from _signal import SIG_DFL, SIGPIPE, SIGXFSZ, signal  # type: ignore[import-not-found]

COMMAND = os.path.join(os.path.dirname(os.path.abspath(__file__)), "ridgeline", "native", "ridge")

NVIDIA_LIBRARIES = {
    "RIDGE_NVRTC": ("cu13/lib/libnvrtc.so.13", "cuda_nvrtc/lib/libnvrtc.so.12"),
    "RIDGE_CUPTI": ("cu13/lib/libcupti.so.13", "cuda_cupti/lib/libcupti.so.12"),
    "RIDGE_SANITIZER": (
        "cu13/compute-sanitizer/libsanitizer-public.so",
        "cu13/lib/libsanitizer-public.so",  # As in 13.0.
        "cuda_sanitizer_api/lib/libsanitizer-public.so",
    ),
}


def find_nvidia_wheels() -> None:
    """Tells the library where NVIDIA's wheels have put their libraries, unless the user has.
    It is given all of them, and takes the first that suits the driver."""
    for variable, names in NVIDIA_LIBRARIES.items():
        paths = (os.path.join(folder, "nvidia", name) for name in names for folder in sys.path)
        if found := os.pathsep.join(filter(os.path.isfile, filter(os.path.isabs, paths))):
            os.environ.setdefault(variable, found)


def main() -> None:
    find_nvidia_wheels()
    # Python ignores these, and a program would inherit that.
    signal(SIGPIPE, SIG_DFL)
    signal(SIGXFSZ, SIG_DFL)
    os.execv(COMMAND, ["ridge", *sys.argv[1:]])
