"""A design formula over the sheet's columns, as a matrix; and the contrasts that are asked of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.comparing.design import Contrast, Design
from tadloom.errors import InputError
from tadloom.io.tables import find_column

ALWAYS_CATEGORIES = ("sample", "condition", "batch", "individual")
"""Columns that hold names even where those are numbers."""
_EXAMPLE = '"~ sex + condition"'
Setting = dict[str, Any]
"""Values for some of the formula's variables."""


@dataclass(frozen=True, eq=False)
class Terms:
    matrix: np.ndarray
    """Maps x coefficients."""
    rows: np.ndarray
    """Conditions x maps x coefficients: the row that each map would have in that condition."""
    varied: np.ndarray
    """Per map, a number for its combination of the columns that are compared."""


class _Side(NamedTuple):
    label: str
    members: np.ndarray
    rows: np.ndarray


def parse(formula: str) -> Any:
    import formulaic

    try:
        parsed = formulaic.Formula(str(formula))
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"--design {formula!r} cannot be read ({cause}); write it like {_EXAMPLE}.") from None
    if not isinstance(parsed, formulaic.SimpleFormula) or not parsed.required_variables:
        raise InputError(f"--design {formula!r} must be just `~` and columns of the sheet, like {_EXAMPLE}.")
    return parsed


def variables_of(formula: str) -> list[str]:
    return sorted(map(str, parse(formula).required_variables))


def with_formula(design: Design, formula: str | None, asked: Sequence[str]) -> tuple[Design, Terms]:
    """The design with the contrasts asked for, and its terms. Without a formula they are batch and condition."""
    has_batches = design.samples["batch"].nunique() > 1
    model = _Formula(design, formula or ("~ batch + condition" if has_batches else "~ condition"))
    model.check_rank(is_given=formula is not None)
    if design.times is not None and "condition" not in model.columns.values():
        raise InputError(f"--design {formula!r} leaves out the time points; add `time` to it.")
    sides: dict[str, _Side] = {}
    contrasts: dict[frozenset[str], Contrast] = {}
    varied: list[str] = []
    for text in asked or [model.usual_contrast()]:
        variables, found = model.contrasts(text.strip())
        varied += variables
        for contrast, *pair in found:
            sides |= {side.label: side for side in pair}
            if (labels := frozenset(side.label for side in pair)) in contrasts:
                raise InputError(f"--contrast asks twice for {' and '.join(sorted(labels))}; give it once.")
            reference, condition = (list(sides).index(side.label) for side in pair)
            contrasts[labels] = contrast._replace(reference=reference, condition=condition)
    _, members, rows = zip(*sides.values(), strict=True)
    terms = Terms(model.matrix, np.array(rows), model.data.groupby(sorted(set(varied))).ngroup().to_numpy())
    return replace(design, conditions=list(sides), members=np.array(members), contrasts=[*contrasts.values()]), terms


class _Formula:
    def __init__(self, design: Design, formula: str) -> None:
        import formulaic

        self.design, self.formula, parsed = design, formula, parse(formula)
        self.columns = {name: self._column(name) for name in variables_of(formula)}
        factors = [factor for term in parsed for factor in term.factors]
        named = {str(name) for each in factors if each.expr.startswith("C(") for name in each.required_variables}
        self.data = pd.DataFrame({name: self._values(name, name in named) for name in self.columns})
        try:
            with np.errstate(all="ignore"):
                built = formulaic.model_matrix(parsed, self.data, context={}, na_action="ignore")
        except (formulaic.errors.FormulaicError, ValueError, TypeError) as error:
            raise InputError(f"--design {formula!r} cannot be evaluated: {str(error).splitlines()[0]}") from None
        self.spec, self.matrix = built.model_spec, built.to_numpy(dtype=float)
        if (odd := ~np.isfinite(self.matrix)).any():
            row, column = np.argwhere(odd)[0]
            raise InputError(f"{self._row(row)}: {built.columns[column]} is no finite number; change --design.")
        self.terms = [
            sorted({str(name) for factor in term.factors for name in factor.required_variables}, key=formula.find)
            for term in parsed
            if term.degree
        ]

    def _row(self, place: Any) -> str:
        return self.design.samples["row"].iloc[place]

    def _column(self, variable: str) -> str:
        samples = self.design.samples
        if self.design.times is not None and find_column(["time"], variable):
            return "condition"
        offered = [name for name in samples if name not in ("path", "row") and samples[name].notna().any()]
        if (column := variable if variable in offered else find_column(offered, variable)) is None:
            raise InputError(f"--design names {variable!r}, but the samples have only {', '.join(offered)}.")
        return column

    def _values(self, variable: str, is_named: bool) -> pd.Series:
        """Numbers, or else categories in their order of appearance."""
        column = self.columns[variable]
        words = self.design.samples[column].astype("str").str.strip()
        missing = ["", "NA", "N/A", "NaN", "nan"] if column not in ALWAYS_CATEGORIES else []
        if (blank := words.isna() | words.isin(missing)).any():
            raise InputError(f"{self._row(blank.argmax())}: the {column} is missing; fill it in, or drop the sample.")
        if words.nunique() < 2:
            raise InputError(f"--design cannot be estimated: every sample has the same {column}; leave that term out.")
        numbers = pd.to_numeric(words, errors="coerce")
        if is_named or column in ALWAYS_CATEGORIES or numbers.notna().mean() <= 0.5:
            return words.astype(
                pd.CategoricalDtype(self.design.conditions if column == "condition" else words.unique())
            )
        if (odd := numbers.isna()).any():
            raise InputError(
                f"{self._row(odd.argmax())}: the {column} is {words[odd].iloc[0]!r} where the others are numbers; "
                f"correct it, or write C({variable}) in --design for categories."
            )
        return numbers.astype(float)

    def check_rank(self, is_given: bool) -> None:
        """Refuse terms whose effects cannot be told apart."""
        scaled = self.matrix / np.maximum(np.abs(self.matrix).max(axis=0), 1e-300)
        if (rank := np.linalg.matrix_rank(scaled)) == scaled.shape[1]:
            return
        if not is_given:
            raise _batches_confounded(self.design)
        entangled = np.abs(np.linalg.svd(scaled)[2][rank:]).max(axis=0) > 1e-8
        names = [
            str(term) for term, places in self.spec.term_indices.items() if term.degree and entangled[places].any()
        ]
        cause = f"{' and '.join(names)} are confounded" if len(names) > 1 else f"{names[0]} lacks some combinations"
        remedy = "leave out `individual`, which is allowed for by itself" if "individual" in names else "drop a term"
        raise InputError(
            f"--design {self.formula!r} cannot be estimated: in these samples {cause}; {remedy}, or add samples that "
            "tell the terms apart."
        )

    def usual_contrast(self) -> str:
        """The conditions or, in a formula without them, the last term."""
        named = [variable for variable, column in self.columns.items() if column == "condition"]
        return named[0] if named else ":".join(self.terms[-1])

    def contrasts(self, text: str) -> tuple[list[str], list[tuple[Contrast, _Side, _Side]]]:
        """The variables that one `--contrast` compares, and each of its contrasts with the two sides."""
        parts = [find_column(self.columns, part.strip("` ")) or "" for part in text.split(":")]
        variable = parts[0]
        if variable and len(parts) == 1:
            first, *others = self._levels(variable)
            return parts, [self._between(variable, other, first) for other in others]
        if len(set(parts)) == len(parts) and any(set(parts) == set(term) for term in self.terms):
            return parts, [self._interaction(parts, far) for far in product(*(self._levels(v)[1:] for v in parts))]
        if variable and self._is_named(variable) and not all(parts):
            levels, wanted = self._levels(variable), text.partition(":")[2]
            for level, reference in product(levels, repeat=2):
                if wanted == f"{level}:{reference}" and level != reference:
                    return [variable], [self._between(variable, level, reference)]
            raise InputError(
                f"--contrast {text} needs two different values of {variable}, the reference last, as in "
                f"{variable}:{levels[1]}:{levels[0]}. The samples have {', '.join(levels)}."
            )
        if variable and len(parts) == 3 and not all(parts):
            raise InputError(
                f"--contrast {text} names values, but {variable} is continuous; give --contrast {variable}, or write "
                f"C({variable}) in --design for categories."
            )
        terms = ", ".join(":".join(term) for term in self.terms)
        raise InputError(
            f"--contrast {text} is not in the design {self.formula!r}; give COLUMN:VALUE:REFERENCE or one of its terms "
            f"({terms}), or add it to --design."
        )

    def _is_named(self, variable: str) -> bool:
        return isinstance(self.data[variable].dtype, pd.CategoricalDtype)

    def _levels(self, variable: str) -> list[Any]:
        """The categories, or the lowest and highest number."""
        values = self.data[variable]
        return values.cat.categories.tolist() if self._is_named(variable) else [values.min(), values.max()]

    def _between(self, variable: str, level: Any, reference: Any) -> tuple[Contrast, _Side, _Side]:
        column = self.columns[variable]
        if self._is_named(variable):
            contrast = Contrast(f"{column}:{level}:{reference}", 0, 1)
        else:
            contrast = Contrast(column, 0, 1, units=level - reference)
        return contrast, self._side({variable: reference}), self._side({variable: level})

    def _interaction(self, variables: list[str], far: Sequence[Any]) -> tuple[Contrast, _Side, _Side]:
        """One combination of values, against what it would be if the effects of its variables just added up."""
        side = self._side(dict(zip(variables, far, strict=True)))
        effect = np.zeros(side.rows.shape)
        for corner in product((False, True), repeat=len(variables)):
            setting = {
                v: at if is_far else self._levels(v)[0] for v, at, is_far in zip(variables, far, corner, strict=True)
            }
            effect += (-1) ** corner.count(False) * self._rows(setting)
        additive = _Side(f"{side.label} if additive", ~side.members, side.rows - effect)
        return Contrast(":".join(variables), 0, 1, interaction=True), additive, side

    def _side(self, setting: Setting) -> _Side:
        """The ends of a continuous column are shown by the lower and the upper half of the samples."""
        members, labels = np.ones(len(self.data), dtype=bool), []
        for variable, level in sorted(setting.items(), key=lambda item: not self._is_named(item[0])):
            values, column = self.data[variable], self.columns[variable]
            if self._is_named(variable):
                members &= values == level
                labels.append(level if column == "condition" and len(setting) == 1 else f"{column}={level}")
            else:
                middle = values[members].median()
                lower = values < middle if middle == values[members].max() else values <= middle
                members &= lower if level == values.min() else ~lower
                labels.append(f"{column}={level:g}")
        return _Side(",".join(labels), np.asarray(members), self._rows(setting))

    def _rows(self, setting: Setting) -> np.ndarray:
        return self.spec.get_model_matrix(self.data.assign(**setting).astype(self.data.dtypes)).to_numpy(dtype=float)


def _batches_confounded(design: Design) -> InputError:
    samples = design.samples
    linked = samples["condition"] == design.conditions[0]
    for _ in design.conditions:
        linked = samples["condition"].isin(samples["condition"][samples["batch"].isin(samples["batch"][linked])])
    apart = samples[~linked].iloc[0]
    return InputError(
        f"{apart['row']}: the condition {apart['condition']!r} shares no batch with {design.conditions[0]!r}, so "
        "condition and batch are confounded; add samples that link them, or remove the batch column."
    )
