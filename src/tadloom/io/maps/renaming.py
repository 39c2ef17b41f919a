"""`--rename-chroms`: other names for a map's chromosomes, so that they pair with another map's."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.io.fields import Preview
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.tables import read_fields, refuse


def read_renaming(given: Any) -> dict[str, str]:
    """New names by old ones, from a mapping, from texts such as `*_mat=*`, or from files of two columns."""
    if isinstance(given, Mapping):
        return {str(old): str(new) for old, new in given.items()}
    rules: dict[str, str] = {}
    for each in [given] if isinstance(given, str | Path) else given:
        if "=" in str(each) and not Path(each).is_file():
            pairs = [[name.strip() for name in rule.split("=")] for rule in str(each).split(",")]
        else:
            table = read_fields(Preview.of(each), 1).reindex(columns=[0, 1], fill_value="")
            pairs = table[table[1] != ""].to_numpy().tolist()
            refuse(each, table.index, (table[0] == "") | (not pairs), "expected an old name and a new one.")
        for pair in pairs:
            if len(pair) != 2 or not all(pair) or pair[1].count("*") > pair[0].count("*"):
                raise InputError(f"--rename-chroms {each} is not OLD=NEW; write it like Chr3=chr3 or '*_mat=*'.")
            if rules.setdefault(*pair) != pair[1]:
                raise InputError(f"--rename-chroms gives {pair[0]} two new names; keep one.")
    return rules


def rename(contact_map: ContactMap, rules: Mapping[str, str]) -> ContactMap:
    """The map under its new names. Its options record the rules that it used."""
    new_names, used = dict[str, str](), dict[str, str]()
    for old, new in rules.items():
        if "*" in old:
            pattern = re.compile("(.*)".join(map(re.escape, old.split("*", 1))))
            matches = filter(None, map(pattern.fullmatch, contact_map.chromsizes))
            found = {match[0]: new.replace("*", match[1]) for match in matches if match[0] not in new_names}
        else:
            found = {old: new} if old in contact_map.chromsizes else {}
        new_names |= found
        used |= {old: new} if found else {}
    holders: dict[str, str] = {}
    for name in contact_map.chromsizes:
        if (other := holders.setdefault(new_names.get(name, name), name)) != name:
            raise InputError(
                f"--rename-chroms would give {other} and {name} of {contact_map} one name; keep them apart."
            )
    options = contact_map.options | ({"rename_chroms": used} if used else {})
    return replace(contact_map.renamed(new_names), options=options)
