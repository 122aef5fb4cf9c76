from mistwood.parsing.frames.matching import header_spellings


def test_a_header_in_another_letter_case_gives_the_same_results(run, wells):
    wells.rename(str.upper).write_csv("loud.csv")
    assert run("train", "wells.csv", "-o", "m", "--set", "n_estimators=5").status == 0
    for command in ("predict", "evaluate"):
        loud, plain = (run(command, "m", name) for name in ("loud.csv", "wells.csv"))
        assert (loud.status, loud.out) == (0, plain.out)


def test_case_is_kept_where_it_tells_columns_apart():
    found = header_spellings(["t", "T", "ph", "na"], ["T", "PH", "Ph", "Na"])
    assert found == {"t": "t", "T": "T", "ph": "ph", "na": "Na"}
