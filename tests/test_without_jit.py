"""As plain Python, a kernel fails on an index out of range or a division by zero, which its compiled form hides."""

import os
import subprocess
import sys

import pandas as pd
from map_files import CHROM, counts, write_cool

import tadloom

RUNS = """
import tadloom
results = {
    "call": tadloom.call("a.cool", nproc=1),
    "binder": tadloom.call("a.cool", method="binder", region="{chrom}:0-1.5Mb", nproc=1),
    "compare": tadloom.compare("a.cool", "b.cool", nproc=1),
}
""".replace("{chrom}", CHROM)


def test_the_kernels_give_the_same_results_as_plain_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        matrix = counts(seed)
        matrix[25] = matrix[:, 25] = 0
        write_cool(tmp_path / f"{name}.cool", {CHROM: matrix})
    code = RUNS + "for name, result in results.items(): result.write(name)"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    exec(RUNS, compiled := {})
    for name, result in compiled["results"].items():
        plain = tadloom.load(name).boundaries
        assert len(plain)
        pd.testing.assert_frame_equal(plain, result.boundaries, check_dtype=False, atol=1e-3, rtol=1e-3)
