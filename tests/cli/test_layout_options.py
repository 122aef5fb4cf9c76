from pathlib import Path

import mistwood

FEW = ("--set", "n_estimators=3")


def test_the_advice_to_say_there_is_no_header_works(run, wells):
    wells.select("depth", y=wells["verdict"].eq("safe").cast(int) * 100).write_csv("t.csv")
    Path("t.csv").write_text("120,100\n" + Path("t.csv").read_text().partition("\n")[2])
    assert "--header none" in run("train", "t.csv", "-o", "m").err
    assert run("train", "t.csv", "-o", "m", "--header", "none", *FEW).status == 0
    assert mistwood.load("m").target_name_ == "x1"
    assert len(run("predict", "m", "t.csv", "--header", "none").out.splitlines()) == 62


def test_every_command_takes_a_folder_of_parquet_files(run, wells):
    wells.to_pandas().to_parquet("d", partition_cols=["soil"])
    for line in [
        ("train", "d", "-o", "m", "--incremental", *FEW),
        ("inspect", "d"),
        ("evaluate", "d/*/*.parquet", "--folds", "2", *FEW),
        ("compare", "d", "--model", "majority", "--folds", "2"),
        ("degrade", "d", "--missing", "0.1", "-o", "worse.csv"),
        ("update", "m", "d/soil=clay"),
    ]:
        outcome = run(*line)
        assert outcome.status == 0, outcome.err
    assert "soil" in mistwood.load("m").schema_.needed
    assert len(run("predict", "m", "d/*/*.parquet").out.splitlines()) == 61
    assert "is an input" in run("train", "d", "-o", next(Path("d").glob("*/*"))).err
