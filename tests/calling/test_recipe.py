"""The recipe for the default method's model."""

import hashlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tadloom
from tadloom.calling.tadloom.caller import load_model

ROOT = Path(__file__).resolve().parents[2]


def test_at_toy_size_it_writes_a_model_that_finds_boundaries(shared, tmp_path):
    pytest.importorskip("torch")
    options = ["--data", shared / "data", "--output", tmp_path / "toy.npz", "--size", "0.005", "--seed", "7"]
    subprocess.run([sys.executable, ROOT / "recipes/default_model/train.py", *options], check=True)
    card = load_model(tmp_path / "toy.npz").card
    assert card["seed"] == 7 and re.fullmatch("[0-9a-f]{40}(-dirty)?", card["commit"]) and len(card["data_sha256"]) > 10
    for name, digest in card["data_sha256"].items():
        assert hashlib.sha256((shared / "data" / name).read_bytes()).hexdigest() == digest
    locked = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["recipe"]
    assert f"torch=={card['versions']['torch'].partition('+')[0]}" in locked
    toy, full = (
        tadloom.call(shared / "data/maps/GM12878.chr20.25kb.cool", model=model, nproc=1).scores.score
        for model in (tmp_path / "toy.npz", None)
    )
    assert toy.corr(full) > 0.5
