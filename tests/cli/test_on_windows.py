"""What the command does itself on Windows, since neither the shell nor the C runtime will."""

import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from meshes import BOX, binary_stl
from numpy.testing import assert_array_equal
from systems import DRIVER, IS_WINDOWS
from tables import ALL

pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason="needs Windows")


@pytest.mark.parametrize("name", ["größe 図 😀", "a&b ^c %PATH%", "deep/" * 60 + "file"])
def test_any_path_is_read_and_written(ridge, noise, name):
    path = f"\\\\?\\{ridge.folder / name}"
    os.makedirs(os.path.dirname(path), exist_ok=True)
    image = noise((5, 7))
    np.save(f"{path}.npy", image)
    ridge.conv(f"{name}.npy", "box:1", "-o", f"{name}.tif")
    assert os.path.isfile(f"{path}.tif")
    assert_array_equal(ridge.filter(f"{name}.tif", "box:1"), image)


def test_arguments_and_messages_are_unicode(ridge):
    rows = "größe,名前\n1,😀\n2,b\n".encode()
    query = 'GET "größe" FROM input WHEN "名前" = \'😀\''
    assert ridge.compute("query", "-", query, input=rows).decode() == "größe\n1\n"
    assert "図.png: cannot" in ridge.refuses("図.png", "box:1", "-o", "out.npy")


def test_pipes_are_binary(ridge):
    ridge.save("in.npy", np.frombuffer(b"\r\n\x1a\n\0\r", "u1").reshape(2, 3))
    data = (ridge.folder / "in.npy").read_bytes()
    assert ridge.conv("-", "box:1", "-o", "-", "--format", "npy", input=data)[-6:] == data[-6:]


def test_wildcards_are_expanded_in_paths_alone(ridge):
    (ridge.folder / "in").mkdir()
    for name in ("b.STL", "a.stl", "c.stlx"):
        (ridge.folder / "in" / name).write_bytes(binary_stl(BOX))
    files = [record["file"] for record in ridge.records("volume", "in\\*.stl")]
    assert files == ["in\\a.stl", "in\\b.STL"]
    assert "*.obj" in ridge.refuses("*.obj", command="volume")
    (ridge.folder / "a_a").touch()
    ridge.compute("map", "a*a", f"a={ridge.save('x.npy', np.array([3.0]))}", "-o", "y.npy")
    assert np.load(ridge.folder / "y.npy") == 9


def test_an_output_that_another_program_holds_stays_whole(ridge, noise):
    image, old = ridge.save("image.npy", noise((4, 4))), ridge.folder / "out.npy"
    old.write_text("old")
    with old.open():
        assert "out.npy: cannot write" in ridge.refuses(image, "box:1", "-o", "out.npy")
    assert old.read_text() == "old"


def test_the_null_device_takes_an_output(ridge, noise):
    image = ridge.save("image.npy", noise((4, 4)))
    ridge.conv(image, "box:1", "-o", "NUL", "--format", "png")
    assert os.listdir(ridge.folder) == [image]


def test_ctrl_c_removes_the_temporary_file(ridge):
    """The event goes to a whole console, so a process with one of its own sends it."""
    (ridge.folder / "out.csv").write_text("old")
    source = f"""if True:
        import ctypes, glob, signal, subprocess, sys, time
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        child = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE)
        while not glob.glob(".ridge-*") and child.poll() is None:
            time.sleep(0.01)
        ctypes.windll.kernel32.GenerateConsoleCtrlEvent({signal.CTRL_C_EVENT}, 0)
        print(hex(child.wait(60)))"""
    command = [sys.executable, "-c", source, ridge.program, "query", "-", ALL, "-o", "out.csv"]
    how = {"cwd": ridge.folder, "creationflags": subprocess.CREATE_NO_WINDOW}
    assert subprocess.check_output(command, **how).strip() == b"0xc000013a"
    assert {path.name: path.read_text() for path in ridge.folder.iterdir()} == {"out.csv": "old"}


def test_no_driver_is_taken_from_the_current_folder_or_the_path(ridge, noise, monkeypatch):
    folder = ridge.program.parent / "tests" / "fake_gpu"
    shutil.copy(folder / DRIVER, ridge.folder)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    ridge.device = "gpu"
    assert "not found" in ridge.refuses(ridge.save("a.npy", noise((4, 4))), "box:1", "-o", "b.npy")


def test_a_traced_program_gets_its_arguments_whole(ridge):
    words = ["", "two words", 'a"b', "c\\", 'd\\"e f\\', "*.stl", "%PATH%", "図&|<>"]
    source = "import json, sys; print(json.dumps(sys.argv[1:]))"
    assert json.loads(ridge.run("why", "--", sys.executable, "-c", source, *words)) == words


@pytest.mark.parametrize("name", ["run.bat", "run.CMD"])
def test_a_batch_file_is_refused_since_its_arguments_would_be_commands(ridge, name):
    (ridge.folder / name).write_text("echo ran\n")
    assert ridge.run("why", "--", name, status=125) == b""
    assert "cannot run" in ridge.stderr
