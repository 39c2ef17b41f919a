"""Users' names as labels."""

import re
import textwrap
from collections.abc import Iterable, Sequence


def plain(text: object) -> str:
    """A user's text as a label: no `$` starts a formula, and no leading `_` hides a legend entry."""
    label = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


def short_labels(names: Iterable[object], letters: int) -> list[str]:
    """Users' names as labels of about so many letters. Long ones lose what all share, but always stay distinct."""
    kept = whole = list(map(str, names))
    for shared in (r"[\s._-][^\s._-]*$", r"^[^\s._-]*[\s._-]"):  # The last word, then the first.
        while len(whole) > 1 and max(map(len, kept)) > letters:
            words = {found[0] if (found := re.search(shared, name)) else None for name in kept}
            if len(words) > 1 or None in words:
                break
            kept = [re.sub(shared, "", name) for name in kept]
    cut = [name if len(name) <= letters else f"{name[: letters // 2]}…{name[1 - letters // 2 :]}" for name in kept]
    return [plain(name) for name in (cut if len(set(cut)) == len(set(whole)) else kept)]


def short(text: object, width: int = 44) -> str:
    """A user's text as a label, with its middle left out if it is long."""
    text = str(text)
    return plain(text if len(text) <= width else f"{text[: width - 14]}\N{HORIZONTAL ELLIPSIS}{text[-13:]}")


def wrapped(text: object, width: int) -> str:
    with_units = re.sub(r" ([kM]b)\b", "\N{NO-BREAK SPACE}\\1", short(text, 3 * width))
    return "\n".join(textwrap.wrap(with_units, width))


def label_width(labels: Sequence[str]) -> float:
    """About how many inches the longest label takes."""
    return 0.058 * max(map(len, labels), default=0)
