"""Check that every ARFF file in a folder reads to the values that Weka's own reader gives.

Needs Java 11 or later with its compiler.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from mistwood import InputError, read_table

# Writes each row as doubles, then its weight. A string is written as its hash code.
DUMP = """
import java.io.*;
import weka.core.*;

public class Dump {
  public static void main(String[] paths) throws Exception {
    for (int file = 1; file < paths.length; file++) {
      Instances rows;
      try (InputStream raw = new FileInputStream(paths[file])) {
        InputStream in = paths[file].endsWith(".gz") ? new java.util.zip.GZIPInputStream(raw) : raw;
        rows = new Instances(new BufferedReader(new InputStreamReader(in, "UTF-8")));
      } catch (Exception refusal) {
        continue;
      }
      try (DataOutputStream out = new DataOutputStream(
          new BufferedOutputStream(new FileOutputStream(paths[0] + "/" + file)))) {
        for (int n = 0; n < rows.numInstances(); n++) {
          Instance row = rows.instance(n);
          for (int at = 0; at < rows.numAttributes(); at++) {
            boolean text = rows.attribute(at).isString() && !row.isMissing(at);
            out.writeDouble(text ? row.stringValue(at).hashCode() : row.value(at));
          }
          out.writeDouble(row.weight());
        }
      }
    }
  }
}
"""


def java_hash(text):
    code = 0
    for unit in np.frombuffer(text.encode("utf-16-le"), "<u2").tolist():
        code = (31 * code + unit) % 2**32
    return (code + 2**31) % 2**32 - 2**31


def as_doubles(column):
    if column.dtype == pl.String:
        return np.array([np.nan if text is None else java_hash(text) for text in column])
    if column.dtype == pl.Datetime:
        column = column.dt.epoch("ms")
    return column.to_physical().cast(pl.Float64).to_numpy()


def verdict(path, dump):
    try:
        table = read_table(path, details=True)
    except InputError as error:
        return f"refused: {error}"
    if not dump.exists():
        return "Weka refuses it"
    weights = np.ones(table.frame.height) if table.weights is None else table.weights
    ours = np.column_stack([*map(as_doubles, table.frame), weights])
    theirs = np.fromfile(dump, ">f8")
    if ours.size != theirs.size:
        return "differs in size"
    theirs = theirs.reshape(ours.shape)
    same = np.isclose(ours, theirs, rtol=0, atol=0, equal_nan=True)
    if same.all():
        return "agrees"
    is_text = np.array([dtype == pl.String for dtype in [*table.frame.dtypes, None]])
    if (same | (is_text & np.isnan(ours))).all():
        return "agrees, but Weka has a value for a string that a sparse row omits"
    return f"differs at (row, column) {np.argwhere(~same)[:3].tolist()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weka", required=True, help="the path of weka.jar")
    options = parser.parse_args()
    paths = sorted(options.folder.rglob("*.arff*"))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "Dump.java")
        source.write_text(DUMP)
        java = ["java", "-Duser.timezone=UTC", "-cp", options.weka]
        subprocess.run([*java, source, folder, *paths], check=True)
        verdicts = {path: verdict(path, Path(folder, str(n))) for n, path in enumerate(paths, 1)}
    for path, outcome in verdicts.items():
        if outcome != "agrees":
            print(f"{path.relative_to(options.folder)}: {outcome}")
    print(f"{list(verdicts.values()).count('agrees')} of {len(paths)} files agree")
    sys.exit(any(outcome.startswith("differs") for outcome in verdicts.values()))


if __name__ == "__main__":
    main()
