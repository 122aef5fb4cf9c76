import gzip
import io
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from mistwood import InputError, read_table
from mistwood.files.tables import read

ROWS = "".join(f"{row},{row}.5,a\n" for row in range(30))
FILES = {
    "plain": f"n,x,y\n{ROWS}".encode(),
    "gzipped": gzip.compress(f"n,x,y\n{ROWS}".encode()),
    "types that widen": f"n,x,y\n{ROWS}007,<2,\n".encode(),
    "whole numbers, then fractions": f"n,x,y\n{ROWS}1.5,2,b\n".encode(),
    "title and blank lines": f"A survey of many wells\n\nn,x,y\n{ROWS}\n\n{ROWS}".encode(),
    "cells over lines": ("n,y\n" + '1,"one\ntwo\nthree\nfour, ""five"""\n' * 9).encode(),
    "decimal commas": ("x;y\n1,5;a\n" + "1,234;b\n" * 20).encode(),
    "late Windows-1252": f"n,x,y\n{ROWS}1,2±1,µ\n".replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": f"n,x,y\n{ROWS}".encode("utf-16"),
    "totals": f"n,x,y\n{ROWS}Total,450,\n".encode(),
    "unnamed column": ("n,,y\n" + "1,,a\n" * 20 + "2,3,b\n").encode(),
}


@pytest.fixture(autouse=True)
def tiny_pieces(monkeypatch):
    monkeypatch.setattr(read, "PIECE_BYTES", 16)


def with_notices(read):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return read(), [str(each.message) for each in caught]


def assert_same(path, source=None):
    whole, expected = with_notices(lambda: read_table(path, details=True))
    pieces, notices = with_notices(lambda: list(read.read_pieces(source or path)))
    assert len(pieces) > 1
    assert_frame_equal(pl.concat(piece.frame for piece in pieces), whole.frame)
    assert np.concatenate([piece.lines for piece in pieces]).tolist() == whole.lines.tolist()
    assert notices == expected


@pytest.mark.parametrize("case", FILES)
def test_pieces_add_up_to_the_table(case, tmp_path):
    (tmp_path / "t").write_bytes(FILES[case])
    assert_same(tmp_path / "t")


def test_standard_input_in_pieces(tmp_path, monkeypatch):
    (tmp_path / "t").write_bytes(FILES["gzipped"])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FILES["gzipped"])))
    assert_same(tmp_path / "t", "-")


def test_parquet_in_pieces(tmp_path):
    pl.read_csv(FILES["plain"]).write_parquet(tmp_path / "t")
    assert_same(tmp_path / "t")


@pytest.mark.parametrize("row", ["1,2,3,4", '1,2,"open', '1,"2,5",a'])
def test_a_fault_in_a_late_piece_names_its_line(row, tmp_path):
    (tmp_path / "t").write_text(f"n,x,y\n{ROWS}{row}\n{ROWS}")
    with pytest.raises(InputError, match="t, line 32"):
        list(read.read_pieces(tmp_path / "t"))
