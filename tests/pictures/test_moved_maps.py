"""Maps that are given again are paired with a result's samples by their counts or names, never by their order."""

import shutil

import numpy as np
import pytest
from map_files import write_cool

import tadloom
from tadloom.results.call_set import load_calls
from tadloom.runs.record import Record
from tadloom.runs.revisit import result_maps


def write(path, seed):
    distance = abs(np.subtract.outer(*[np.arange(60)] * 2))
    upper = np.triu(np.random.default_rng(seed).poisson(300 / (1 + distance)))
    return write_cool(path, {"chr1": upper + np.triu(upper, 1).T})


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    result = tadloom.compare(write(folder / "wt.cool", 0), write(folder / "ko.cool", 1), nproc=1)
    shutil.rmtree(folder)
    return load_calls(result)


def paired(calls, given):
    maps = result_maps(calls, [0, 1], given, {}, record := Record())
    return [maps[0].name, maps[1].name], len(record.warnings)


def test_counts_tell_before_names_and_names_in_any_case(calls, tmp_path):
    assert paired(calls, [write(tmp_path / "b.cool", 1), write(tmp_path / "a.cool", 0)]) == (["a", "b"], 0)
    assert paired(calls, [write(tmp_path / "wt.cool", 1), write(tmp_path / "ko.cool", 0)]) == (["ko", "wt"], 0)
    assert paired(calls, [write(tmp_path / "KO.cool", 2), write(tmp_path / "WT.cool", 3)]) == (["WT", "KO"], 2)


def test_what_cannot_be_told_is_asked_for(calls, tmp_path):
    x, y = write(tmp_path / "x.cool", 2), write(tmp_path / "y=1.cool", 3)
    with pytest.raises(tadloom.InputError, match="--map wt=FILE"):
        paired(calls, [str(y), x])
    assert paired(calls, [f"KO={x}", f"wt={y}"]) == paired(calls, {"ko": x, "wt": y}) == (["y=1", "x"], 2)
    with pytest.raises(tadloom.InputError, match="names het, which is not one of"):
        paired(calls, {"het": x})
    with pytest.raises(tadloom.InputError, match="gives both"):
        paired(calls, [write(tmp_path / "a.cool", 0), write(tmp_path / "b.cool", 0)])
    with pytest.raises(tadloom.InputError, match="the map ko is no longer"):
        paired(calls, tmp_path / "a.cool")
