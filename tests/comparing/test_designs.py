"""Formulas, contrasts, individuals and cells."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import tadloom
from tadloom.comparing.design import by_formula
from tadloom.comparing.formula import with_formula
from tadloom.comparing.tadloom import measuring
from tadloom.comparing.tadloom.model import Model, Strata
from tadloom.comparing.tadloom.regression import variance_components
from tadloom.signal.strength import Measured
from tadloom.simulation.changes import between, plant_changes, replicate
from tadloom.simulation.chromosome import draw_chromosome

ROWS = 3000
PEOPLE = np.repeat(np.arange(8), 4)
COHORT = pd.DataFrame(
    {
        "individual": PEOPLE.astype(str),
        "condition": np.where(PEOPLE < 4, "a", "b"),
        "sex": np.where(PEOPLE % 2, "M", "F"),
        "age": np.array([20, 70, 35, 50, 60, 25, 45, 80])[PEOPLE],
        "drug": np.tile(["no", "no", "yes", "yes"], 8),
    }
)


def model_of(sheet, formula, *contrasts):
    names = [f"s{number}" for number in range(len(sheet))]
    samples = sheet.assign(sample=names, row=names, batch=sheet.get("batch"))
    design, terms = with_formula(by_formula(samples), formula, contrasts)
    (strata := Strata.of(terms, design.individuals)).check(design)
    unknown = Measured(*np.full((2, len(sheet)), np.nan))
    return Model(design, terms, strata, np.ones(len(sheet), dtype=bool), unknown, np.zeros(len(sheet)), 0.05, 0)


def effect_of(values, *design):
    model = model_of(*design)
    return model.fit(Measured(values, np.full(values.shape, 1e-4))).test(*model.design.contrasts[0].pair)


@pytest.fixture(scope="module")
def noise():
    """Variation between people, between one person's treatments, and between libraries."""
    rng = np.random.default_rng(0)
    return sum(
        rng.normal(0, size, (ROWS, 32))[:, np.arange(32) // run] for size, run in ((0.3, 4), (0.1, 2), (0.05, 1))
    )


@pytest.mark.parametrize("contrast", ["condition", "age", "drug", "sex:drug"])
def test_pvalues_are_uniform_whichever_term_is_tested(noise, contrast):
    pvalues = effect_of(noise, COHORT, "~ condition + age + sex * drug", contrast).pvalue
    assert stats.kstest(pvalues, "uniform").statistic < 0.03
    assert 0.004 < (pvalues < 0.01).mean() < 0.018


def test_libraries_taken_for_replicates_would_not_be(noise):
    assert (effect_of(noise, COHORT.drop(columns="individual"), "~ condition").pvalue < 0.05).mean() > 0.2


def test_pairing_removes_the_variation_between_individuals(noise):
    assert effect_of(noise, COHORT, "~ drug").error.mean() == pytest.approx(np.sqrt(2 * 0.01125 / 8), rel=0.05)


@pytest.mark.parametrize(
    ("contrast", "change"),
    [("age", 0.6), ("condition:a:b", -0.5), ("drug", 0.3 + 0.4 / 2), ("drug:sex", 0.4), ("sex:M:F", 0.4 / 2)],
)
def test_contrasts_estimate_what_was_planted(noise, contrast, change):
    treated = COHORT.drug == "yes"
    planted = 0.01 * COHORT.age + 0.5 * (COHORT.condition == "b") + treated * (0.3 + 0.4 * (COHORT.sex == "M"))
    effect = effect_of(noise + planted.to_numpy(), COHORT, "~ condition + age + sex * drug", contrast)
    assert effect.change.mean() == pytest.approx(change, abs=0.02)


@pytest.mark.parametrize(
    ("columns", "design", "words"),
    [
        ({"site": COHORT.condition + "!"}, ["~ sex + site + condition"], "site and condition are confounded"),
        ({}, ["~ individual + condition"], "leave out `individual`"),
        ({"site": "x"}, ["~ site + condition"], "same site"),
        ({}, ["~ height"], "'height'.*sex, age"),
        ({}, ["~ sex +* age"], "cannot be read"),
        ({}, ["age ~ sex"], "just `~`"),
        ({}, ["~ C(sex, np.savetxt('MARK', [1]))"], "cannot hold np.savetxt"),
        ({}, ["~ I(age.to_csv('MARK'))"], "cannot hold age.to_csv"),
        ({}, ["~ I(().__class__)"], "cannot hold"),
        ({}, ["~ log(age - 20)"], "s0: .* no finite number"),
        ({"age": ["4O", *range(31)]}, ["~ age"], "s0: the age is '4O'"),
        ({"age": [1, "NA", *range(30)]}, ["~ age"], "s1: the age is missing"),
        ({}, ["~ age", "age:80:20"], "is continuous"),
        ({}, ["~ condition", "age"], "not in the design"),
        ({}, ["~ condition", "condition:b:c"], "have a, b"),
        ({}, ["~ condition", "condition:b:a", "condition:a:b"], "twice"),
    ],
)
def test_what_cannot_be_estimated_is_refused(columns, design, words):
    with pytest.raises(tadloom.InputError, match=words):
        model_of(COHORT.assign(**columns), *design)


@pytest.mark.parametrize(
    ("formula", "plain"),
    [
        ("~ scale(age)", "~ age"),
        ("~ I(age - age.mean())", "~ age"),
        ("~ age + I((age - np.mean(age))**2)", "~ age + I(age**2)"),
        ("~ poly(age, 2)", "~ age + I(age**2)"),
        ("~ bs(age, df=3)", "~ poly(age, 3)"),
        ("~ age + sex + center(age):sex", "~ age * sex"),
        ("~ center + age", "~ sex + age"),
        ("~ C(center) + center(age)", "~ sex + age"),
        ("~ `cell.type` + age", "~ sex + age"),
        ("~ C(cell.type) + age", "~ sex + age"),
    ],
)
def test_the_spelling_of_a_model_does_not_change_it(noise, formula, plain):
    sheet = COHORT.assign(**{"center": COHORT.sex, "cell.type": COHORT.sex})
    ours, theirs = (effect_of(noise[:20], sheet, each).change for each in (formula, plain))
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_variance_is_split_as_by_analysis_of_variance():
    rng = np.random.default_rng(1)
    values = rng.normal(0, 0.3, (ROWS, 8))[:, PEOPLE] + rng.normal(0, 0.1, (ROWS, 32))
    table = variance_components(Measured(values, values * 0 + 1e-4), PEOPLE, np.ones((32, 1)))
    assert (table.variance_between.mean(), table.variance_within.mean()) == pytest.approx((0.09, 0.01), rel=0.05)
    classical = stats.f_oneway(*np.split(values, 8, axis=1), axis=1)
    assert stats.spearmanr(table.pvalue, classical.pvalue).statistic > 0.8


def test_libraries_that_agree_by_chance_do_not_make_people_differ():
    values = np.random.default_rng(2).normal(0, 0.1, (ROWS, 14))
    table = variance_components(Measured(values, values * 0 + 0.01), np.arange(14) // 2, np.ones((14, 1)))
    assert (table.variance_within >= table.variance_counting).all()
    assert 0.02 < (table.pvalue < 0.05).mean() < 0.06


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(7)
    return plant_changes(draw_chromosome("chr1", 250, 50_000, rng), rng, 0.8)


def recall(result, truth):
    found = result.changes.query("qvalue < 0.05").position.to_numpy()
    return (np.abs(truth.query("change != 'unchanged'").position.to_numpy()[:, None] - found) <= 50_000).any(1).mean()


def test_a_continuous_covariate_is_tested_drawn_and_divided_among_tasks(planted, draw, arrays, monkeypatch, tmp_path):
    young, old, truth = planted
    rng, ages = np.random.default_rng(0), np.linspace(20, 80, 10)
    maps = [draw(replicate(between(young, old, (age - 20) / 60), rng)) for age in ages]
    sheet = pd.DataFrame({"sample": list("abcdefghij"), "path": maps, "age": ages, "diet": ["fish", "nuts"] * 5})
    held = []

    class Counting(ThreadPoolExecutor):
        def submit(self, function, batch):
            held.extend(len(each) for arguments in batch.tasks.values() for each in arguments if isinstance(each, list))
            return super().submit(function, batch)

    result = tadloom.compare(samples=sheet, design="~ age", **arrays | {"nproc": None, "executor": Counting(1)})
    assert len(held) > 4 and max(held) <= 8
    assert recall(result, truth) >= 0.9
    assert result.run["members"] == {"age=20": list("abcde"), "age=80": list("fghij")}
    np.testing.assert_allclose(result.changes.log2_per_unit * 60, result.changes.log2_change)
    assert [warning for warning in result.run["warnings"] if "Not used from the sample sheet: diet." in warning]
    assert tadloom.plot(result, map=maps).axes
    stored = tadloom.load(result.write(tmp_path / "out"))
    for kind in ("pca", "heatmap"):
        legend = tadloom.plot(stored, kind=kind, color_by="diet").axes[0].get_legend()
        assert [text.get_text() for text in legend.get_texts()] == ["fish", "nuts"]
    points = tadloom.plot(stored, kind="pca", color_by="age").axes[0].collections[0].get_offsets()
    assert np.corrcoef(points[:, 0], ages)[0, 1] > 0.95
    with pytest.raises(tadloom.InputError, match="age, diet"):
        tadloom.plot(stored, kind="pca", color_by="height")

    monkeypatch.setattr(measuring, "PART", 100)
    for name, table in tadloom.compare(samples=sheet, design="~ age", **arrays).tables.items():
        pd.testing.assert_frame_equal(table, result.tables[name])


def test_cells_are_pooled_by_individual_and_type(planted, draw, arrays):
    rng, rows = np.random.default_rng(1), []
    for person in "pq":
        for kind, chromosome in zip(("neuron", "glia"), planted[:2], strict=True):
            own = replicate(chromosome, rng, 0.03)
            rows += [(kind, person, sparse.coo_array(np.triu(draw(own, 3)))) for _ in range(40)]
    sheet = pd.DataFrame(rows, columns=["condition", "individual", "path"]).rename_axis("sample").reset_index()
    result = tadloom.compare(samples=sheet, **arrays)
    assert result.strengths["sample"].unique().tolist() == ["p:neuron", "p:glia", "q:neuron", "q:glia"]
    assert (result.run["noise"]["replicates"], result.run["noise"]["residual_df"]) == ("pairs", 1)
    assert len(result.run["inputs"]) == 160
    assert recall(result, planted[2]) >= 0.5


def test_the_command_takes_contrasts_with_different_references(experiment, run, tmp_path):
    experiment.samples.assign(condition=["wt", "mock", "ko", "ko"]).to_csv(tmp_path / "s.tsv", sep="\t", index=False)
    contrasts = ["--contrast", "condition:ko:wt", "--contrast", "condition:ko:mock"]
    outcome = run("compare", "--samples", tmp_path / "s.tsv", "--design", "~condition", *contrasts, "--region", "chr2")
    assert outcome.exit_code == 0, outcome.output
    summary = tadloom.load(run.output).summary
    assert summary[["reference", "condition"]].to_numpy().tolist() == [["wt", "ko"], ["mock", "ko"]]
    assert summary.changed.min() > 10
    assert (run.output / "changes.ko_vs_mock.bed").exists()


def test_seven_people_are_seven_replicates(shared):
    result = tadloom.compare(samples=shared / "data" / "studies" / "lcl.tsv", region="chr22:25Mb-35Mb", nproc=1)
    assert result.run["noise"]["residual_df"] == 7 - 3
    assert len(result.variance) == len(result.boundaries)
    assert result.libraries.flag.isna().all()
    assert any("sex, run" in warning for warning in result.run["warnings"])
