"""A large, tidy file goes to polars uncopied. Its gzipped twin never does."""

import gzip
import warnings

import pytest
from polars.testing import assert_frame_equal

from mistwood import read_table
from mistwood.errors import InputError

N_ROWS = 70_000
ROWS = "".join(f"{row / 8},{row % 7},{'safe' if row % 3 else 'unsafe'}\n" for row in range(N_ROWS))
TABLE = f"Wells by depth\nlead,depth,verdict\n{ROWS}".encode()


def outcome(path):
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        try:
            frame, error = read_table(path), ""
        except InputError as raised:
            frame, error = None, raised
    said = [str(each).replace(str(path), "") for each in (error, *(n.message for n in notices))]
    return frame, said


@pytest.mark.parametrize(
    "ending",
    [
        b"",
        b"1.5,2,safe",
        b"1.5,2,safe\r\n",
        b"1.5,2, safe \n",
        b'1.5,2,""\n',
        b"<1.5,2,safe\n",
        b"1.5,2,\n",
        b"1.5,2\n1.5,2,safe\n",
        b"1.5,2,safe,4\n",
        b'1.5,2,"two\nlines"\n',
        b'1.5,2,5" pipe\n',
        b"1.5,2,s\xc3\xbbr\n",
        b"1.5,2,s\xfbr\n",
        b"1.5,2,a\0b\n",
        b"\nSource: the county laboratory\n",
    ],
)
def test_whatever_comes_late_is_read_as_in_a_copy(tmp_path, ending):
    assert len(TABLE) > 2**20
    (plain := tmp_path / "a.csv").write_bytes(TABLE + ending)
    (packed := tmp_path / "a.csv.gz").write_bytes(gzip.compress(TABLE + ending, 1))
    (frame, said), (twin, twin_said) = outcome(plain), outcome(packed)
    assert said == twin_said
    if not said[0]:
        assert_frame_equal(frame, twin)
        assert frame.height >= N_ROWS
        assert not {" safe ", ""} & set(frame["verdict"].unique())
