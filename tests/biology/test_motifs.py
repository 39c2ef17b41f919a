from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tadloom
from tadloom.biology.convergence import orient_domains
from tadloom.biology.scanning import Scanner, encode, log_odds, threshold_of
from tadloom.io.sequences import Motif, read_fasta, read_motifs

CTCF, GC_RICH = "CCACTAGATGGCAGTA", "GCCGCGGCG"


def random_motif(rng, width):
    return Motif("id", "name", 50 * rng.dirichlet(np.full(4, 0.3), width))


def slow_matches(codes, motifs, pvalue):
    for number, scores in enumerate(map(log_odds, motifs)):
        threshold = threshold_of(scores, pvalue)
        for start in range(len(codes) - len(scores) + 1):
            word = codes[start : start + len(scores)]
            for strand, bases in enumerate([word, 3 - word[::-1]] if word.max() < 4 else []):
                if scores[np.arange(len(scores)), bases].sum() >= threshold:
                    yield [start, 2 * number + strand]


@given(st.lists(st.integers(2, 14), min_size=1, max_size=3), st.integers(0, 120), st.integers(0, 99))
def test_the_scanner_finds_what_trying_every_position_finds(widths, length, seed):
    rng = np.random.default_rng(seed)
    motifs = [random_motif(rng, width) for width in widths]
    codes = encode("".join(rng.choice(list("ACGTacgtN"), length, p=[0.1225] * 8 + [0.02])).encode())
    assert sorted(Scanner.of(motifs, 0.03).matches(codes).tolist()) == sorted(slow_matches(codes, motifs, 0.03))


def test_the_threshold_has_the_asked_pvalue():
    scores = log_odds(random_motif(np.random.default_rng(0), 6))
    totals = np.array([sum(word) for word in product(*scores)])
    threshold = threshold_of(scores, 0.01)
    assert (totals >= threshold).mean() <= 0.01 < (totals >= threshold - 1).mean()
    assert threshold_of(scores, 1e-9) == totals.max()


def test_each_domain_takes_its_own_site_of_a_pair_at_a_boundary():
    domains = pd.DataFrame(
        {"chrom": ["c", "c", "c", "d"], "start": [100, 500, 900, 100], "end": [500, 900, 1300, 500], "level": 1}
    )
    sites = pd.DataFrame({"chrom": "c", "start": [95, 495, 505, 880, 1350], "strand": list("+-++-")})
    oriented = orient_domains(domains, sites.assign(end=sites.start + 2), reach=30)
    assert oriented.orientation.fillna("none").tolist() == ["convergent", "forward", "none", "none"]


def test_planted_convergence_is_found_and_random_strands_give_a_quarter(calls, scattered):
    noise = scattered(6000, width=19).assign(strand=np.random.default_rng(0).choice(["+", "-"], 6000))
    left = calls.domains.assign(start=calls.domains.start + 19_900, strand="+")
    right = calls.domains.assign(start=calls.domains.end - 19_900, strand="-")
    planted = pd.concat([left, right]).assign(end=lambda sites: sites.start + 19)
    chance = tadloom.enrich_motifs(calls, motifs=noise).convergence.iloc[0]
    assert chance.expected_share == pytest.approx(0.25, abs=0.02)
    assert chance.pvalue > 0.05
    found = tadloom.enrich_motifs(calls, motifs=[noise, planted], peaks=planted).convergence.iloc[0]
    assert found.convergent_share > 0.98
    assert found.pvalue < 0.001 and found.pvalue_is_floor and not chance.pvalue_is_floor
    swapped = planted.assign(strand=planted.strand.map({"+": "-", "-": "+"}))
    with pytest.raises(tadloom.InputError, match="strands look reversed"):
        tadloom.enrich_motifs(calls, motifs=swapped)
    assert tadloom.enrich_motifs(calls, motifs=pd.concat([planted, swapped])).convergence.with_motifs[0] == 0


def test_a_short_chromosome_gives_no_smaller_pvalue_than_its_rotations_allow():
    cuts = np.array([0, 3, 10, 14, 22, 27, 33, 42, 46, 53, 60]) * 50_000
    domains = pd.DataFrame({"chrom": "c", "start": cuts[:-1], "end": cuts[1:]})
    left, right = (
        domains.assign(start=cuts[:-1] + 40_000, strand="+"),
        domains.assign(start=cuts[1:] - 40_000, strand="-"),
    )
    sites = pd.concat([left, right]).assign(end=lambda rows: rows.start + 19)
    test = tadloom.enrich_motifs(domains, motifs=sites).convergence.iloc[0]
    assert test.convergent == 10 and test.pvalue == pytest.approx(1 / 61, rel=0.5) and not test.pvalue_is_floor


def jaspar(name, word):
    rows = [f"{base} [ {' '.join('97' if letter == base else '1' for letter in word)} ]" for base in "ACGT"]
    return "\n".join([f">M_{name} {name}", *rows, ""])


@pytest.fixture
def genome(save):
    """Boundaries lie in GC-rich blocks, as does some other DNA, and hold a divergent pair of CTCF sites."""
    rng = np.random.default_rng(0)
    cuts = np.cumsum(rng.integers(8, 14, 40)) * 2000
    rich = rng.random(cuts[-1] // 2000 + 8) < 0.5
    rich[cuts // 2000] = True
    gc = np.where(np.repeat(rich, 2000), 0.7, 0.35)[1000:]
    bases = np.array(list("ATGC"))[2 * (rng.random(len(gc)) < gc) + rng.integers(2, size=len(gc))]
    for cut in cuts:
        bases[cut + 200 : cut + 216] = list(CTCF)
        bases[cut - 216 : cut - 200] = list(CTCF[::-1].translate(str.maketrans("ACGT", "TGCA")))
    domains = pd.DataFrame({"chrom": "chr1", "start": cuts[:-1], "end": cuts[1:]})
    return save("domains.bed", domains), save("genome.fa", ">1 a description\n" + "".join(bases).lower())


def test_scanning_finds_ctcf_but_not_a_motif_that_only_follows_gc(genome, save, command, tmp_path):
    matrices, output = save("motifs.jaspar", jaspar("GC", GC_RICH) + jaspar("CTCF", CTCF)), tmp_path / "out"
    arguments = ["--motifs", matrices, "--fasta", genome[1], "--reach", 300, "--threshold", 1e-4, "-o", output]
    assert command("enrich", "motifs", genome[0], *arguments).exit_code == 0
    result = tadloom.load(output)
    table = result.enrichment.query("group == 'all'").set_index("annotation")
    assert table.qvalue["CTCF"] < 1e-6
    assert table.pvalue["GC"] > 0.05
    assert result.convergence.convergent_share[0] > 0.9
    assert (result.windows.gc - result.windows.background_gc).abs().max() <= 0.02
    assert {"enrichment.png", "orientation.png"} <= set(result.attachments)

    whole, counts = next(read_fasta(genome[1]))[1], []
    scanner = Scanner.of(read_motifs(matrices)[:1], 1e-4)
    for name in ("boundaries.fa", "background.fa"):
        records = dict(read_fasta(output / name))
        assert len(records) == len(result.windows) > 35
        assert all(whole[slice(*map(int, span[5:].split("-")))] == bases for span, bases in records.items())
        counts.append([len(scanner.matches(encode(bases))) for bases in records.values()])
    assert table.pvalue["GC"] == pytest.approx(stats.mannwhitneyu(*counts).pvalue, rel=1e-4)
    assert not set(result.windows.position) & set(result.windows.background_position)


def test_a_ctcf_matrix_is_turned_to_the_strand_of_the_consensus(genome, save):
    rows = ["\t".join("0.97" if letter == base else "0.01" for base in "TGCA") for letter in CTCF[::-1]]
    homer = save("ctcf.motif", "\n".join([">GCCMYCTRGTGG\tCTCF(Zf)/CD4+-CTCF-ChIP-Seq/Homer\t8.7", *rows]))
    found = tadloom.enrich_motifs(genome[0], motifs=homer, fasta=genome[1], reach=300, threshold=1e-4)
    assert found.convergence.convergent_share[0] > 0.9 and not found.run["warnings"]


def test_a_genome_with_other_names_or_options_without_effect_are_refused(genome, save):
    with pytest.raises(tadloom.InputError, match="match rate 0%"):
        tadloom.enrich_motifs(genome[0], fasta=save("other.fa", ">NC_000001.10\nACGT\n"))
    with pytest.raises(tadloom.InputError, match="--threshold has no effect"):
        tadloom.enrich_motifs(genome[0], fasta=genome[1], threshold=1e-4)
    with pytest.raises(tadloom.InputError, match="--by score"):
        tadloom.enrich_motifs(genome[0], motifs=save("GC.jaspar", jaspar("GC", GC_RICH)), fasta=genome[1], by="score")
    with pytest.raises(tadloom.InputError, match="--fasta"):
        tadloom.enrich_motifs(genome[0], motifs=save("motifs.jaspar", jaspar("CTCF", CTCF)))
