import numba
import pytest

from mistwood.kernels.jit import kernel


def double(number):
    return 2 * number


def run_afresh():
    """As a new process would. Returns whether the code came from the cache."""
    double.__qualname__ = "double"
    compiled = kernel(double)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_hits)


@pytest.fixture(params=["nbi", "nbc"])
def file(request, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert not run_afresh()
    assert run_afresh()
    (path,) = tmp_path.rglob(f"*.{request.param}")
    return path


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_file_that_was_cut_short_is_compiled_and_written_again(file, share):
    content = file.read_bytes()
    file.write_bytes(content[: int(share * len(content))])
    assert not run_afresh()
    assert run_afresh()


def test_a_file_that_cannot_be_read_or_replaced_is_done_without(file):
    file.unlink()
    file.mkdir()  # which stops even an administrator
    assert not run_afresh()
    assert not run_afresh()
