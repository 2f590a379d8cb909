"""Loads a run's samples in pandas, and prints each cell's tail. Usage: python tails.py DIR"""

import math
import sys
from pathlib import Path

import pandas as pd


def tails(folder: Path) -> pd.DataFrame:
    samples = pd.read_parquet(folder / "samples")
    # A handshake that did not finish has no time, and must rank above all that did.
    samples["total_ms"] = samples["total_ms"].fillna(math.inf)
    times = samples.groupby(["cell", "group", "sig", "rtt_ms", "loss_percent"])["total_ms"]
    return pd.DataFrame(
        {
            "samples": times.size(),
            "p50": times.quantile(0.5, interpolation="higher"),
            "p99.9": times.quantile(0.999, interpolation="higher"),
        }
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    tails(Path(sys.argv[1])).to_csv(sys.stdout)
