"""The default forest's model file against scikit-learn's pickled forest, on the large suite."""

import argparse
import pickle
import tempfile
from pathlib import Path
from statistics import geometric_mean

import suites
from racers import OURS, make_forest, split_for

import mistwood


def fitted(name: str, table: suites.Table):
    split = split_for(name, table)
    return make_forest(name).fit(split.train, split.train_labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    suites.add_arguments(parser)
    arguments, sizes = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for name, table in suites.load_suite(arguments.data, "large", arguments.tables):
            mistwood.save(fitted(OURS, table), path := Path(folder, "model"))
            ours, theirs = path.stat().st_size, len(pickle.dumps(fitted("scikit-learn", table)))
            sizes.append((ours, theirs))
            print(f"{name}: {ours / 1e6:.2f} MB, {ours / theirs:.3f} of the pickle", flush=True)
    all_ours, all_theirs = map(sum, zip(*sizes, strict=True))
    mean = geometric_mean(ours / theirs for ours, theirs in sizes)
    print(f"geometric mean {mean:.3f}, all together {all_ours / all_theirs:.3f}")


if __name__ == "__main__":
    main()
