from pathlib import Path

TRAIN = ("train", "wells.csv", "-o", "m", "--set", "n_estimators=12")


def test_a_report_keeps_groups_together(run, wells):
    run(*TRAIN, "--group", "sample")
    assert run("report", "m", "wells.csv", "-o", "r.html").status == 0
    assert "grouped cross-validation" in Path("r.html").read_text(encoding="utf-8")
    wells.drop("sample").write_csv("bare.csv")
    assert "'sample'" in run("report", "m", "bare.csv", "-o", "r.html").err
    assert run("report", "m", "bare.csv", "-o", "r.html", "--new-rows").status == 0


def test_a_report_needs_no_data_and_spares_its_inputs(run, wells):
    run(*TRAIN)
    assert run("report", "m", "-o", "r.html").status == 0
    assert "Out-of-bag accuracy" in Path("r.html").read_text(encoding="utf-8")
    assert "need DATA" in run("report", "m", "-o", "r.html", "--new-rows").err
    for source in ("m", "wells.csv"):
        assert "is an input" in run("report", "m", "wells.csv", "-o", source).err
