"""A user's own columns, kept beside those that tadloom adds."""

from collections.abc import Collection

import pandas as pd


def apart_from(own: pd.DataFrame, taken: Collection[str]) -> pd.DataFrame:
    """The table with `input_` before each name that is taken."""
    used, names = {*taken, *own.columns}, {}
    for name in own.columns.intersection(list(taken)):
        names[name] = name
        while names[name] in used:
            names[name] = f"input_{names[name]}"
        used.add(names[name])
    return own.rename(columns=names)


def beside_own(own: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Each row of answers, labelled by a row's number in `own`, after that row."""
    rows = own if answers.index.equals(own.index) else own.iloc[answers.index]
    return pd.concat([apart_from(rows, answers.columns).reset_index(drop=True), answers.reset_index(drop=True)], axis=1)
