from datetime import datetime

import pytest

from mistwood import read_table

KEEL = "@relation r\n@attribute x {}\n@attribute y {{a, b c}}\n@data\n1.5, b c\n{}, unlabeled\n"
YEAR = datetime.now().year


@pytest.mark.parametrize(
    ("name", "kind", "blank"),
    [("t.dat", "real", "?"), ("t", "real [0.0, 2.0]", "?"), ("t", "real", "<null>")],
)
def test_keel_without_roles_has_its_output_last(tmp_path, name, kind, blank):
    (tmp_path / name).write_text(KEEL.format(kind, blank))
    table = read_table(tmp_path / name, details=True)
    assert (table.frame.rows(), table.target) == ([(1.5, "b c"), (None, None)], "y")


def test_arff_stays_arff_under_keels_suffix(tmp_path):
    (tmp_path / "t.dat").write_text("@relation r\n@attribute x real [0,9]\n@data\n1,{2}\n")
    assert read_table(tmp_path / "t.dat", details=True).weights.tolist() == [2]


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("yyyy-MM-dd HH", "2024-01-31 13", datetime(2024, 1, 31, 13)),
        ("yyyy-MM", "2024-03", datetime(2024, 3, 1)),
        ("yyyy", "2024", datetime(2024, 1, 1)),
        ("HH:mm", "13:05", datetime(1970, 1, 1, 13, 5)),
        ("yyyy-MM-dd hh a", "2024-01-31 01 PM", datetime(2024, 1, 31, 13)),
        ("dd/MM/yy", f"02/03/{(YEAR + 19) % 100:02}", datetime(YEAR + 19, 3, 2)),
        ("dd/MM/yy", f"02/03/{(YEAR - 79) % 100:02}", datetime(YEAR - 79, 3, 2)),
        ("dd/MM/yy", "02/03/1912", datetime(1912, 3, 2)),
    ],
)
def test_arff_dates_read_as_in_java(tmp_path, pattern, cell, moment):
    (tmp_path / "t").write_text(f"@relation r\n@attribute d date '{pattern}'\n@data\n'{cell}'\n?\n")
    assert read_table(tmp_path / "t")["d"].to_list() == [moment, None]
