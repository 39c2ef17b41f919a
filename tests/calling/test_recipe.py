"""The recipe of the shipped model."""

import hashlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tadloom
from tadloom.calling.tadloom.caller import load_model, shipped_model

ROOT = Path(__file__).resolve().parents[2]


def has_locked_torch(card):
    locked = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["recipe"]
    return f"torch=={card['versions']['torch'].partition('+')[0]}" in locked


def test_the_shipped_model_is_the_recipes_at_full_size_from_a_commit():
    card = shipped_model().card
    assert re.fullmatch("[0-9a-f]{40}", card["commit"]) and card["size"] == 1
    assert has_locked_torch(card)


def test_its_data_are_the_public_files(shared):
    digests = shipped_model().card["data_sha256"]
    assert len(digests) > 10
    for name, digest in digests.items():
        assert hashlib.sha256((shared / "data" / name).read_bytes()).hexdigest() == digest


def test_at_toy_size_it_writes_a_model_that_finds_boundaries(shared, tmp_path):
    pytest.importorskip("torch")
    options = ["--data", shared / "data", "--output", tmp_path / "toy.npz", "--size", "0.005", "--seed", "7"]
    subprocess.run([sys.executable, ROOT / "recipes/default_model/train.py", *options], check=True)
    card = load_model(tmp_path / "toy.npz").card
    assert (card["seed"], card["data_sha256"]) == (7, shipped_model().card["data_sha256"])
    assert re.fullmatch("[0-9a-f]{40}(-dirty)?", card["commit"]) and has_locked_torch(card)
    toy, full = (
        tadloom.call(shared / "data/maps/GM12878.chr20.25kb.cool", model=model, nproc=1).scores.score
        for model in (tmp_path / "toy.npz", None)
    )
    assert toy.corr(full) > 0.5
