"""A design formula over the sheet's columns, as a matrix; and the contrasts that are asked of it."""

import ast
import re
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
TRANSFORMS = ("C", "I", "center", "scale", "standardize", "poly", "bs", "cr")
"""Those of formulaic that a formula may use."""
SUMMARIES = ("mean", "median", "std", "min", "max")
_ARITHMETIC = (
    *(ast.Constant, ast.List, ast.Load, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)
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
    adjusted: np.ndarray
    """The same for the other columns, which are only allowed for."""

    def of_maps(self, kept: np.ndarray) -> "Terms":
        return Terms(self.matrix[kept], self.rows[:, kept], self.varied[kept], self.adjusted[kept])


class _Side(NamedTuple):
    label: str
    members: np.ndarray
    rows: np.ndarray


class _Factor(ast.NodeTransformer):
    """Rewrites one factor of a formula, and refuses all but columns, arithmetic and the listed functions.

    Each column gets an alias, so that its name cannot be taken for a function's.
    """

    def __init__(self, formula: str, aliases: dict[str, str]) -> None:
        self.formula, self.aliases = formula, aliases
        self.variables: list[str] = []

    def column(self, name: str) -> ast.Name:
        self.variables.append(name)
        return ast.Name(self.aliases.setdefault(name, f"column{len(self.aliases)}"))

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
                return self.column(name)
            case ast.Name() | ast.Attribute() if re.fullmatch(r"[\w.]+", ast.unparse(node)):
                return self.column(ast.unparse(node))
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), arguments, keywords):
                function = ast.Name(name) if name in TRANSFORMS else ast.Attribute(ast.Name("np"), name)
                if name in (*TRANSFORMS, *SUMMARIES) or isinstance(vars(np).get(name), np.ufunc):
                    call = ast.Call(function, [*map(self.visit, arguments)], [*map(self.visit, keywords)])
                    return ast.Call(ast.Name("remembered"), [call], []) if name in SUMMARIES else call
            case ast.Call(ast.Attribute(values, name), [], []) if name in SUMMARIES:
                return ast.Call(ast.Name("remembered"), [ast.Call(ast.Attribute(self.visit(values), name), [], [])], [])
            case _ if isinstance(node, _ARITHMETIC):
                return self.generic_visit(node)
        raise InputError(
            f"--design {self.formula!r} cannot hold {ast.unparse(node)}; use only columns, arithmetic, "
            f"{', '.join(f'{name}()' for name in TRANSFORMS)} and NumPy's mathematical functions, such as log()."
        )


class _Parsed(NamedTuple):
    formula: Any
    """formulaic's, in aliases."""
    aliases: dict[str, str]
    terms: dict[Any, list[str]]
    """The variables of each term of `formula` but the intercept."""
    categorical: set[str]
    """The variables inside `C()`."""


def _parse(formula: str) -> _Parsed:
    from formulaic import Formula, SimpleFormula, errors
    from formulaic.parser.types import Factor, Term

    aliases: dict[str, str] = {}
    terms, categorical = {}, set()
    try:
        written = Formula(str(formula))
        for term in written if isinstance(written, SimpleFormula) else ():
            factors, variables = [], []
            for factor in term.factors:
                reader, kind = _Factor(formula, aliases), factor.eval_method.value
                text = f"`{factor.expr}`" if kind == "lookup" else factor.expr
                tree = ast.parse(re.sub("`(.*?)`", lambda found: f"Q({found[1]!r})", text).strip(), mode="eval")
                factors.append(Factor(ast.unparse(reader.visit(tree.body)), eval_method=kind))
                variables += reader.variables
                categorical |= set(reader.variables if text.startswith("C(") else ())
            terms[Term(factors)] = list(dict.fromkeys(variables))
    except (errors.FormulaicError, SyntaxError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"--design {formula!r} cannot be read ({cause}); write it like {_EXAMPLE}.") from None
    if not aliases:
        raise InputError(f"--design {formula!r} must be just `~` and columns of the sheet, like {_EXAMPLE}.")
    return _Parsed(Formula(list(terms)), aliases, {term: each for term, each in terms.items() if each}, categorical)


def _remembered(value: Any, _state: Any = None) -> Any:
    """A column's summary keeps its value when the formula is evaluated again with that column set to one level."""
    return _state.setdefault("value", value)


def variables_of(formula: str) -> list[str]:
    return list(_parse(formula).aliases)


def with_formula(design: Design, formula: str | None, asked: Sequence[str]) -> tuple[Design, Terms]:
    """The design with the contrasts asked for, and its terms. Without a formula they are batch and condition."""
    has_batches = design.samples["batch"].nunique() > 1
    model = _Formula(design, formula or ("~ batch + condition" if has_batches else "~ condition"))
    if design.times is not None and "condition" not in model.columns.values():
        raise InputError(f"--design {formula!r} leaves out the time points; add `time` to it.")
    sides: dict[str, _Side] = {}
    contrasts: dict[frozenset[str], Contrast] = {}
    varied: list[str] = []
    for text in asked or [model.usual_contrast()]:
        variables, found = model.contrasts(text.strip())
        varied += variables
        for contrast, *pair in found:
            model.check_estimable((pair[1].rows - pair[0].rows).mean(axis=0), is_given=formula is not None)
            sides |= {side.label: side for side in pair}
            if (labels := frozenset(side.label for side in pair)) in contrasts:
                raise InputError(f"--contrast asks twice for {' and '.join(sorted(labels))}; give it once.")
            reference, condition = (list(sides).index(side.label) for side in pair)
            contrasts[labels] = contrast._replace(reference=reference, condition=condition)
    _, members, rows = zip(*sides.values(), strict=True)
    others = model.columns.keys() - varied
    terms = Terms(model.matrix, np.array(rows), model.combinations(set(varied)), model.combinations(others))
    return replace(design, conditions=list(sides), members=np.array(members), contrasts=[*contrasts.values()]), terms


class _Formula:
    def __init__(self, design: Design, formula: str) -> None:
        from formulaic import errors, model_matrix
        from formulaic.utils.stateful_transforms import stateful_transform

        self.design, self.formula, parsed = design, formula, _parse(formula)
        self.aliases, self.terms = parsed.aliases, parsed.terms
        self.columns = {name: self._column(name) for name in self.aliases}
        self.data = pd.DataFrame({name: self._values(name, name in parsed.categorical) for name in self.columns})
        self.context = {"remembered": stateful_transform(_remembered)}
        try:
            with np.errstate(all="ignore"):
                data = self.data.rename(columns=self.aliases)
                built = model_matrix(parsed.formula, data, context=self.context, na_action="ignore")
        except (errors.FormulaicError, ValueError, TypeError) as error:
            cause = self._unaliased(str(error).splitlines()[0])
            raise InputError(f"--design {formula!r} cannot be evaluated: {cause}") from None
        self.spec, self.matrix = built.model_spec, built.to_numpy(dtype=float)
        if (odd := ~np.isfinite(self.matrix)).any():
            row, column = np.argwhere(odd)[0]
            term = self._unaliased(built.columns[column])
            raise InputError(f"{self._row(row)}: {term} is no finite number; change --design.")

    def _unaliased(self, text: object) -> str:
        return re.sub(r"column(\d+)", lambda found: list(self.aliases)[int(found[1])], str(text))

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

    def combinations(self, variables: set[str]) -> np.ndarray:
        keys = [self.data[name] for name in sorted(variables)] or np.zeros(len(self.data))
        return self.data.groupby(keys).ngroup().to_numpy()

    def check_estimable(self, contrast: np.ndarray, is_given: bool) -> None:
        """Refuse a contrast of the coefficients that cannot be told from the effects of other terms."""
        sizes = np.maximum(np.abs(self.matrix).max(axis=0), 1e-300)
        unseen = np.linalg.svd(self.matrix / sizes)[2][np.linalg.matrix_rank(self.matrix / sizes) :]
        entangled = np.abs(unseen @ (contrast / sizes) @ unseen) > 1e-8
        if not entangled.any():
            return
        if not is_given:
            raise _batches_confounded(self.design)
        names = [
            self._unaliased(term) for term, at in self.spec.term_indices.items() if term.degree and entangled[at].any()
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
        return named[0] if named else ":".join(list(self.terms.values())[-1])

    def contrasts(self, text: str) -> tuple[list[str], list[tuple[Contrast, _Side, _Side]]]:
        """The variables that one `--contrast` compares, and each of its contrasts with the two sides."""
        parts = [find_column(self.columns, part.strip("` ")) or "" for part in text.split(":")]
        variable = parts[0]
        if variable and len(parts) == 1:
            first, *others = self._levels(variable)
            return parts, [self._between(variable, other, first) for other in others]
        if len(set(parts)) == len(parts) and any(set(parts) == set(term) for term in self.terms.values()):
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
        terms = ", ".join(":".join(term) for term in self.terms.values())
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
        data = self.data.assign(**setting).astype(self.data.dtypes).rename(columns=self.aliases)
        return self.spec.get_model_matrix(data, context=self.context).to_numpy(dtype=float)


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
