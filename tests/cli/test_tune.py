"""ridge tune: what it tries and stores. Which values win depends on speed, and is not tested."""

import json

import pytest
from measuring import fake_gpu, no_gpu, profile  # noqa: F401

pytestmark = pytest.mark.usefixtures("profile")

QUICKLY = "--elements", "400", "--repeat", "1"


def tune(ridge, *words):
    return [json.loads(line) for line in ridge.run("tune", "--json", *words).splitlines()]


def stored(ridge):
    return json.loads((ridge.folder / "profile.json").read_text())


def check_trials(ridge, records):
    assert records
    for record in records:
        values = [choice["value"] for choice in record["tried"]]
        assert values and record["default"] not in values and record["workloads"] > 0
        assert all(choice["verdict"] != "failed" for choice in record["tried"])
        kept = [choice for choice in record["tried"] if choice["verdict"] == "kept"]
        assert [record["value"]] == ([choice["value"] for choice in kept] or [record["default"]])
        assert all(
            choice["best"] < 0.98 and choice["worst"] <= 1 + choice["noise"] for choice in kept
        )
    changed = {r["knob"]: r["value"] for r in records if r["value"] != r["default"]}
    assert stored(ridge)["knobs"] == changed


@pytest.mark.usefixtures("no_gpu")
def test_without_a_gpu_only_the_cpus_knobs_are_tried(ridge):
    before = stored(ridge)
    records = tune(ridge, *QUICKLY)
    [note] = ridge.stderr.splitlines()
    assert "skipping the GPU's knobs" in note
    check_trials(ridge, records)
    assert stored(ridge)["gpu"] == before["gpu"]
    every = tune(ridge, "--reset")
    assert [r["knob"] for r in records] == [r["knob"] for r in every if r["device"] == "cpu"]


@pytest.mark.usefixtures("fake_gpu")
def test_the_gpus_knobs_are_tried(ridge):
    records = tune(ridge, "volume", "--device", "gpu", *QUICKLY)
    assert {r["device"] for r in records} == {"gpu"}
    assert {r["operation"] for r in records} <= {"", "volume"}
    check_trials(ridge, records)


def test_reset_restores_the_defaults(ridge):
    words = "conv", "--device", "cpu"
    knob = tune(ridge, *words, *QUICKLY)[0]
    name, value = knob["knob"], knob["tried"][0]["value"]
    (ridge.folder / "profile.json").write_text(json.dumps(stored(ridge) | {"knobs": {name: value}}))
    assert f"{name} is {value} instead".encode() in ridge.run("tune", "--reset", "--device", "gpu")
    assert b"Every knob has its default" in ridge.run("tune", "--reset")
    assert stored(ridge)["knobs"] == {}
    assert f"{name}: time against the default".encode() in ridge.run("tune", *words, *QUICKLY)


def test_a_file_that_is_no_profile_is_left_alone(ridge):
    path = ridge.folder / "profile.json"
    path.write_text("my notes")
    assert "not a profile" in ridge.refuses("--reset", command="tune")
    assert path.read_text() == "my notes"


def test_an_unknown_operation_is_refused(ridge):
    assert "choose from conv" in ridge.refuses("blur", command="tune", status=2)
