import mistwood


def test_each_file_of_a_folder_is_a_partition_with_its_keys(run, cluster, wells, tmp_path):
    folder, model = tmp_path / "d", tmp_path / "m"
    wells.assign(site=wells.index // 400).to_parquet(folder, partition_cols=["site"])
    there = ("--scheduler", cluster.scheduler_address)
    trained = run("train", folder, "-o", model, "--set", "n_estimators=4", *there)
    assert trained.status == 0, trained.err
    assert mistwood.load(model).schema_.needed == ("site", "lead", "depth", "soil")
    here = run("predict", model, folder, "--id", "site").out
    assert len(here.splitlines()) == 1201
    assert run("predict", model, folder / "*/*.parquet", "--id", "site", *there).out == here
