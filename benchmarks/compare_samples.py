"""Up to 64 samples of one chromosome on four local Dask workers: how the tasks spread, and the workers' memory."""

import logging
import resource
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd
from common import print_table
from distributed import Client, LocalCluster, get_task_stream
from processes import measure

import tadloom

WORKERS = 4
SAMPLES = 16, 64


def peak_mb() -> float:
    """Linux counts in kilobytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def compare(client: Client, folder: Path, samples: int) -> dict:
    sheet = pd.read_table(folder / "samples.tsv").groupby("condition").head(samples // 2)
    sheet["path"] = [folder / name for name in sheet.path]
    with get_task_stream(client) as stream:
        tadloom.compare(samples=sheet, executor=client)
    busy = Counter()
    for task in stream.data:
        busy[task["worker"]] += sum(step["stop"] - step["start"] for step in task["startstops"])
    shares = [seconds / busy.total() for seconds in busy.values()]
    return {
        "samples": samples,
        "tasks": len(stream.data),
        "workers used": len(busy),
        "least share of the work": min(shares),
        "worker peak MB": max(client.run(peak_mb).values()),
    }


def main() -> None:
    logging.getLogger("tadloom").setLevel(logging.ERROR)
    local = {"n_workers": WORKERS, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as scratch, LocalCluster(**local) as cluster, Client(cluster) as client:
        folder = Path(scratch, "maps")
        replicates = "--replicates", max(SAMPLES) // 2
        measure("tadloom", "simulate", "--length", "30Mb", "-r", "10kb", "--changes", *replicates, "-o", folder)
        rows = [compare(client, folder, samples) for samples in SAMPLES]
    print_table("One chromosome of 30 Mb at 10 kb", rows)


if __name__ == "__main__":
    main()
