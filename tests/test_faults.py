"""Commands in processes of their own, which are killed, interrupted or left without disk space."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import mistwood
from mistwood.threads import run_all
from mistwood.trees.builder import LONG_ITEMS, STOP, Builder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# Each command, and the file that it replaces.
WRITERS = {
    "train": (("train", "a.csv", "-o", "m", "--set", "n_estimators=3"), "m"),
    "update": (("update", "m", "b.csv"), "m"),
    "predict": (("predict", "m", "b.csv", "-o", "a.csv"), "a.csv"),
}
# A signal comes when the new content is written, and is not yet in place.
FAULTS = {
    "kill": ("os.fsync = lambda _: signal.raise_signal(signal.SIGKILL)", -9),
    "ctrl-c": ("os.fsync = lambda _: signal.raise_signal(signal.SIGINT)", 130),
    "full disk": ("resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))", 1),
}


def start(*arguments, prelude=""):
    lines = [
        "import os, resource, signal, mistwood.cli",
        "signal.signal(signal.SIGINT, signal.default_int_handler)",  # a background job ignores it
        prelude,
        "mistwood.cli.main()",
    ]
    command = [sys.executable, "-B", "-c", "\n".join(lines), *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def noise(n_rows, seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.normal(size=(n_rows, 4)).round(3))
    return frame.with_columns(y=rng.choice(["no", "yes"], n_rows))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Two tables and a model. Using the model here compiles what the commands will need."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("a.csv", "b.csv")):
        noise(100, seed).write_csv(name)
    rows = noise(100, 2)
    X, y = rows[:, :-1], rows["y"]
    model = mistwood.FuzzyForestClassifier(3, incremental=True, random_state=0)
    mistwood.save(model.fit(X, y), "m")
    model.partial_fit(X, y, score=True).predict_proba(X)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_fault_leaves_the_old_file_whole(writer, fault):
    (arguments, name), (prelude, status) = WRITERS[writer], FAULTS[fault]
    before = Path(name).read_bytes()
    child = start(*arguments, prelude=prelude)
    _, errors = child.communicate()
    assert child.returncode == status, errors
    assert "Traceback" not in errors
    assert Path(name).read_bytes() == before
    assert fault == "kill" or not list(Path().glob("*.part"))
    assert fault != "full disk" or f"error: {name}: " in errors


def test_ctrl_c_stops_a_long_fit():
    noise(20_000, 0).write_csv("a.csv")
    announce = (
        "from mistwood import FuzzyForestClassifier as F; learn = F._learn\n"
        "F._learn = lambda *given: print(flush=True) or learn(*given)"
    )
    child = start("train", "a.csv", "-o", "new", "--set", "n_estimators=5000", prelude=announce)
    try:
        child.stdout.readline()
        time.sleep(1.5)
        child.send_signal(signal.SIGINT)
        _, errors = child.communicate(timeout=2)
    finally:
        child.kill()
    assert child.returncode == 130
    assert "Traceback" not in errors
    assert not Path("new").exists()


@pytest.mark.parametrize("arguments", [("predict", "m", "b.csv"), ("inspect", "b.csv")])
def test_a_closed_pipe_ends_a_command_quietly(arguments):
    with start(*arguments) as child:
        child.stdout.close()
        errors = child.stderr.read()
    assert all(line.startswith("notice") for line in errors.splitlines()), errors


def test_two_updates_at_once_lose_neither_batch():
    slow_save = "import time; os.fsync = lambda _: time.sleep(1)"
    children = [start("update", "m", name, prelude=slow_save) for name in ("a.csv", "b.csv")]
    errors = [child.communicate()[1] for child in children]
    assert [child.returncode for child in children] == [0, 0], errors
    assert len(mistwood.load("m").model_.state.rows) == 300


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_reaches_a_tree_that_is_still_growing(threads):
    def grow_until_halted(buffers):
        deadline = time.monotonic() + 10
        while not buffers.signal[STOP] and time.monotonic() < deadline:
            time.sleep(0.01)
        return True

    def build(_):
        return Builder(LONG_ITEMS, 0).build(grow_until_halted)

    before, began = signal.signal(signal.SIGALRM, signal.default_int_handler), time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    with pytest.raises(KeyboardInterrupt):
        list(run_all(build, range(4), threads))
    signal.signal(signal.SIGALRM, before)
    assert time.monotonic() - began < 5


def test_ctrl_c_stops_a_command_that_is_compiling(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    deaf_compiler = (
        "import ctypes, llvmlite.binding as llvm\n"
        "def optimise(*_):\n"
        "    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
        "    print(flush=True), ctypes.CDLL(None).sleep(60)\n"
        "llvm.ExecutionEngine.finalize_object = optimise"
    )
    child = start("predict", "m", "b.csv", "-o", "new", prelude=deaf_compiler)
    try:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        _, errors = child.communicate(timeout=20)
    finally:
        child.kill()
    assert child.returncode == 130, errors
    assert not list(Path().glob("*.part"))
