import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from map_files import BIN, CHROM, counts, save, tadloom_command, text, write_scool

import tadloom
from tadloom.calling.cells import agreement_with
from tadloom.io.maps.opener import reopen

COMMON = tuple(np.cumsum([0, 9, 12, 9, 14, 8, 11, 16, 9, 13, 10, 15, 8, 12, 17, 9, 11]).tolist())


def own_edges(seed):
    return (0, *np.cumsum(np.random.default_rng(seed).permutation(np.diff(COMMON))).tolist())


def test_cells_with_the_same_domains(tmp_path):
    some_lack = [COMMON, COMMON, COMMON, tuple(edge for edge in COMMON if edge != 44)]
    matrices = {
        f"c{n}": {CHROM: counts(n, edges=edges), "chrY": counts(n) * (n == 0)} for n, edges in enumerate(some_lack)
    }
    result = tadloom.call(write_scool(tmp_path / "x.scool", matrices), nproc=1)

    bulk = tadloom.call(sum(cell[CHROM] for cell in matrices.values()), resolution=BIN, chrom=CHROM)
    on_chrom = result.boundaries[result.boundaries.chrom == CHROM].set_index("position")
    assert on_chrom.index.tolist() == bulk.boundaries.position.tolist()
    alone = tadloom.call(f"{tmp_path}/x.scool::cells/c3", nproc=1)
    assert result.cell_boundaries.query("cell == 'c3'").position.tolist() == alone.boundaries.position.tolist()

    assert on_chrom.loc[[21 * BIN, 44 * BIN], ["frequency", "cells"]].to_numpy().tolist() == [[1, 4], [0.75, 4]]
    assert (result.cells.agreement > 0.85).all() and (result.cells.qvalue < 0.05).all()
    assert not any("chance" in warning for warning in result.run["warnings"])


def test_cells_of_a_sheet_that_share_nothing_are_no_better_than_chance(tmp_path):
    for n in range(4):
        save(tmp_path / f"{n}.txt", text(counts(n, edges=own_edges(n)).tolist()))
    sheet = save(tmp_path / "cells.csv", text([("sample", "path"), *((f"0{n}", f"{n}.txt") for n in range(4))], ","))
    outcome = tadloom_command("call", "--samples", sheet, "--chrom", CHROM, "-r", BIN, "-p", 1, "-o", tmp_path / "out")
    assert "4 of 4 cells the calls are no better than chance" in outcome.stderr
    result = tadloom.load(tmp_path / "out")
    assert result.cells.cell.tolist() == ["00", "01", "02", "03"]
    assert reopen(result.run["inputs"][0]).total_contacts == result.run["inputs"][0]["total_contacts"]


def test_a_map_or_a_sheet():
    with pytest.raises(tadloom.InputError, match="either a map or"):
        tadloom.call()


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=3, max_size=40))
def test_chance_is_the_mean_over_all_shifts(flags):
    called, theirs = np.array([(True, True), *flags]).T
    near = np.convolve(theirs, [1, 1, 1], "same") > 0
    shifted = np.array([near[np.roll(called, shift)].mean() for shift in range(len(called))])
    found = agreement_with(*(pd.DataFrame({"scored": True, "called": each}) for each in (called, theirs)))
    assert list(found.values()) == pytest.approx([shifted[0], shifted.mean(), np.mean(shifted >= shifted[0])])
