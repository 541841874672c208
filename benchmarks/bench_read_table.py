"""read_table against pandas.read_csv on clean files, with the defaults of both."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import (
    describe_machine,
    print_heading,
    print_row,
    seconds,
    time_side_by_side,
)
from helpers.data import read_table
from helpers.numerics.arrays import Array

MIXED = ["decimals with gaps", "integers", "words", "dates", "floats"]
CASES = [
    (100_000, 5, ["floats"]),
    (100_000, 5, ["integers"]),
    (100_000, 5, MIXED),
    (1_000_000, 5, MIXED),
    (1_000, 2_000, ["integers"]),
    (200, 5_000, MIXED),
]
POOL_SIZE = 100_000


def sample_cells(kind: str, rng: np.random.Generator) -> Array:
    """Format `POOL_SIZE` cells, from which a file is drawn faster than it is formatted."""
    normal, integers = rng.normal(size=POOL_SIZE), rng.integers(0, 9000, POOL_SIZE)
    samplers = {
        "floats": lambda: normal,
        "decimals with gaps": lambda: np.where(
            integers % 20, normal.round(3).astype(str), ""
        ),
        "integers": lambda: integers,
        "words": lambda: rng.choice(["red", "green", "dark blue", "Köln"], POOL_SIZE),
        "dates": lambda: np.datetime64("2000-01-01") + integers,
    }
    return samplers[kind]().astype(str).astype(object)


def write_table(path: Path, row_count: int, column_count: int, kinds: list[str]) -> None:
    rng = np.random.default_rng(0)
    pools = [sample_cells(kind, rng) for kind in kinds]
    columns = [
        [f"x{j}", *rng.choice(pools[j % len(pools)], row_count)]
        for j in range(column_count)
    ]
    path.write_text("\n".join(map(",".join, zip(*columns, strict=True))), encoding="utf-8")


def main() -> None:
    print(describe_machine("numpy", "pandas"))
    print_heading("Rows × columns", "Cells", "Ours (ms)", "pandas (ms)", "Ours / pandas")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for row_count, column_count, kinds in CASES:
            write_table(path, row_count, column_count, kinds)
            readers = {
                "ours": partial(read_table, path),
                "pandas": partial(pd.read_csv, path),
            }
            actual, expected = (read().select_dtypes("number") for read in readers.values())
            np.testing.assert_allclose(actual, expected, atol=1e-15)
            ours, theirs = time_side_by_side(
                {name: partial(seconds, read) for name, read in readers.items()}
            ).values()
            shape = f"{row_count:,} × {column_count:,}"
            cells = "mixed" if kinds == MIXED else kinds[0]
            print_row(shape, cells, ours, theirs, f"{ours.median / theirs.median:.1f}")


if __name__ == "__main__":
    main()
