"""What differs between POSIX and Windows."""

import os

import pytest

IS_WINDOWS = os.name == "nt"
if not IS_WINDOWS:
    import resource

posix_only = pytest.mark.skipif(IS_WINDOWS, reason="needs POSIX")

EXE = ".exe" if IS_WINDOWS else ""
DRIVER = "nvcuda.dll" if IS_WINDOWS else "libcuda.so.1"
CACHE_VARIABLE = "LOCALAPPDATA" if IS_WINDOWS else "XDG_CACHE_HOME"


def limited(name, size):
    """Options for subprocess that lower one of POSIX's resource limits."""
    if IS_WINDOWS:
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(getattr(resource, name), (size, size))}
