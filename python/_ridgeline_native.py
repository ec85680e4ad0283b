"""Starts the `ridge` command that the package carries. This is outside the package so that the
command does not wait for NumPy to load."""

# _signal is signal without the enums, which take longer to import than `ridge` takes to run.
import _signal  # type: ignore[import-not-found]
import os
import sys

COMMAND = os.path.join(os.path.dirname(os.path.abspath(__file__)), "ridgeline", "native", "ridge")

if sys.platform == "win32":
    # The library matches a wildcard, since CUPTI has its release in its name.
    NVIDIA_LIBRARIES = {
        "RIDGE_NVRTC": ("cu13/bin/x86_64/nvrtc64_130_0.dll", "cuda_nvrtc/bin/nvrtc64_120_0.dll"),
        "RIDGE_CUPTI": ("cu13/bin/x86_64/cupti64_*.dll", "cuda_cupti/bin/cupti64_*.dll"),
        "RIDGE_SANITIZER": (
            "cu13/bin/x86_64/sanitizer-public.dll",
            "cuda_sanitizer_api/bin/sanitizer-public.dll",
        ),
    }

    def is_installed(path: str) -> bool:
        import fnmatch

        folder, name = os.path.split(path)
        return os.path.isdir(folder) and bool(fnmatch.filter(os.listdir(folder), name))

    def run_command(words: list[str]) -> None:
        """Windows cannot replace a process, so this one waits, and leaves Ctrl+C to the command."""
        import subprocess

        for number in (_signal.SIGINT, _signal.SIGBREAK):
            _signal.signal(number, _signal.SIG_IGN)
        status = subprocess.call([f"{COMMAND}.exe", *words], close_fds=False)
        sys.exit(status - (1 << 32) if status >> 31 else status)  # It takes a signed 32 bits.

else:
    NVIDIA_LIBRARIES = {
        "RIDGE_NVRTC": ("cu13/lib/libnvrtc.so.13", "cuda_nvrtc/lib/libnvrtc.so.12"),
        "RIDGE_CUPTI": ("cu13/lib/libcupti.so.13", "cuda_cupti/lib/libcupti.so.12"),
        "RIDGE_SANITIZER": (
            "cu13/compute-sanitizer/libsanitizer-public.so",
            "cu13/lib/libsanitizer-public.so",  # As in 13.0.
            "cuda_sanitizer_api/lib/libsanitizer-public.so",
        ),
    }
    is_installed = os.path.isfile

    def run_command(words: list[str]) -> None:
        # Python ignores these, and a program would inherit that.
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(number, _signal.SIG_DFL)
        os.execv(COMMAND, ["ridge", *words])


def find_nvidia_wheels() -> None:
    """Tells the library where NVIDIA's wheels have put their libraries, unless the user has.
    It is given all of them, and takes the first that suits the driver."""
    for variable, names in NVIDIA_LIBRARIES.items():
        paths = (os.path.join(folder, "nvidia", name) for name in names for folder in sys.path)
        if found := os.pathsep.join(filter(is_installed, filter(os.path.isabs, paths))):
            os.environ.setdefault(variable, found)


def main() -> None:
    find_nvidia_wheels()
    run_command(sys.argv[1:])
