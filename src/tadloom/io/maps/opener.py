"""The one way in for maps: a file, an object in memory, or a folder with one file for each chromosome."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, Unpack

import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import Region, bare_chrom, chroms_in_name, find_chrom
from tadloom.io.fields import Preview, TableSource
from tadloom.io.formats import fitting, named
from tadloom.io.maps.agreement import genome_of, pool, stated_assembly
from tadloom.io.maps.bins import in_natural_order
from tadloom.io.maps.contact_map import ContactMap, FileStamp, Pooled, ReadOptions, stored_resolution
from tadloom.io.maps.coolers import COOL, HICEXPLORER, MCOOL, SCOOL
from tadloom.io.maps.given import ZIP_SIGNATURE, MapFormat, MapInput, at_locus
from tadloom.io.maps.hic import HIC
from tadloom.io.maps.lists import BEDGRAPH2, CONTACTS, DIP_C, HIC_PRO, JUICER, PAIRS, TRIPLETS
from tadloom.io.maps.matrices import ARRAY, CWORLD, DATAFRAME, DENSE, N_BY_N_PLUS_3, NPY, NPZ, SPARSE
from tadloom.io.samples import read_samples
from tadloom.io.tables import read_fields, refuse, warnings_of
from tadloom.io.text import listing

log = logging.getLogger(__name__)


_NOT_MAPS = re.compile(r"(?i)^(readme|md5|thumbs\.db)|(norm|expected|\.(md5?|log|sizes|json|px2|png|pdf))(\.gz)?$")
_UNNAMED = "(unnamed)"


def _read_folder(given: MapInput) -> ContactMap:
    """Files that do not name their chromosome inside take it from their names: `wt_chr1.txt.gz` or `1.matrix`."""
    folder = given.file
    if (folder / "run.json").exists():
        raise InputError(f"{folder} is a result folder, not a map; give the contact map itself.")
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    unread = {
        path for path in files if path.is_dir() or _NOT_MAPS.search(path.name) or len(chroms_in_name(path.name)) > 1
    }
    if len(unread) == len(files):
        raise InputError(f"{folder} is a folder with no maps in it; it needs one file for each chromosome.")
    if unread:
        log.info("Left out of %s, as not maps of one chromosome: %s.", folder, listing(sorted(p.name for p in unread)))
    of_files = None if str(stated := given.options.get("format")).lower() == FOLDER.name else stated
    maps: dict[str, ContactMap] = {}
    for path in (each for each in files if each not in unread):
        named = next(iter(chroms_in_name(path.name)), None)
        options = ReadOptions(chrom=named or _UNNAMED, format=of_files, rename_chroms=None)
        opened = given.open_other(path, given.options | options)
        chrom = _chromosome_of(opened, named)
        if earlier := maps.get(bare_chrom(chrom)):
            raise InputError(
                f"{earlier} and {path} both hold {chrom}, but a folder is one sample with a file for each chromosome. "
                "List several samples or cells in a sample sheet."
            )
        maps[bare_chrom(chrom)] = _keep_only(chrom, opened)
    genome = genome_of(list(maps.values()))
    return replace(genome, chromsizes=in_natural_order(genome.chromsizes))


def _chromosome_of(opened: ContactMap, named: str | None) -> str:
    if _UNNAMED in opened.chromsizes:
        raise InputError(f"{opened} does not state its chromosome; put it in the file's name, as in chr22.txt.")
    if len(opened.chromsizes) == 1:
        return next(iter(opened.chromsizes))
    if (chrom := find_chrom(named or "", opened.chromsizes)) is None:
        raise InputError(
            f"{opened} has several chromosomes, and its name does not single one out; "
            "give the file itself, not its folder."
        )
    return chrom


def _keep_only(chrom: str, opened: ContactMap) -> ContactMap:
    regions = (Region(name, 0, size) for name, size in opened.chromsizes.items() if name != chrom)
    if other := next(filter(opened.has_contacts, regions), None):
        opened = opened.warned(f"Only {chrom} is read from {opened}, as its name says, but it also has {other.chrom}.")
    return replace(opened, chromsizes={chrom: opened.chromsizes[chrom]})


def _fits(given: MapInput) -> bool:
    return given.path is not None and given.path.is_dir()


FOLDER = MapFormat("folder", _fits, _read_folder, could_be=_fits)


FORMATS = (
    COOL,
    MCOOL,
    SCOOL,
    HIC,
    HICEXPLORER,
    NPY,
    NPZ,
    DENSE,
    CWORLD,
    N_BY_N_PLUS_3,
    TRIPLETS,
    HIC_PRO,
    BEDGRAPH2,
    CONTACTS,
    PAIRS,
    JUICER,
    DIP_C,
    FOLDER,
    ARRAY,
    SPARSE,
    DATAFRAME,
)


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


_CELL_SHEET = "sheet of cells"
_WHEN_OPTIONS_APPLY = {
    "chrom": "--chrom names the chromosome of a text map that has none; to pick a chromosome, use --region",
    "bins": "--bins is for HiC-Pro's triplets of bin ids, or a matrix with a row for each of its bins; leave it out",
    "first_bin": "--first-bin is for text that gives bins by their numbers; leave it out",
}


def open_map(source: Any, **options: Unpack[ReadOptions]) -> ContactMap:
    """Open a path or an object that holds contacts. A .scool gives the sum of its cells."""
    return open_maps([source], options)[0]


def open_maps(sources: Sequence[Any], options: ReadOptions, rows: Sequence[str] | None = None) -> list[ContactMap]:
    """Open maps with shared options, each of which some map must use. `rows` says where each was listed."""
    if options.get("first_bin") not in (None, 0, 1):
        raise InputError(f"first_bin is {options['first_bin']!r}; bins count from 0 or from 1.")
    maps = []
    for number, source in enumerate(sources):
        try:
            maps.append(_open(source, options))
        except InputError as error:
            raise InputError(f"{rows[number]}: {error}" if rows else str(error)) from None
    for name, advice in _WHEN_OPTIONS_APPLY.items():
        if options.get(name) is not None and not any(_uses(each, name, options) for each in maps):
            raise InputError(f"{maps[0]} is read as {maps[0].format}, but {advice}.")
    if options.get("rename_chroms") and not any("rename_chroms" in each.options for each in maps):
        has = listing(dict.fromkeys(chrom for each in maps for chrom in each.chromsizes))
        raise InputError(f"--rename-chroms renames nothing: it takes OLD=NEW, and the old names are {has}.")
    return maps


def resolutions_of(source: Any) -> list[int]:
    """The resolutions that a file stores, read from its header. Empty for text and arrays, which store just one."""
    if isinstance(source, ContactMap):
        return [source.resolution]
    given = MapInput.of(source, ReadOptions(), _open)
    if given.resolution:  # A hictkpy file knows its own.
        return [given.resolution]
    found = next((each for each in FORMATS if each.resolutions and each.fits(given)), None)
    return found.resolutions(given) if found and found.resolutions else []


def open_cell_sheet(sheet: TableSource, options: ReadOptions) -> ContactMap:
    """The sum of the maps in a sample sheet, each of which is a cell."""
    samples = read_samples(sheet, need_condition=False)
    maps = open_maps(samples["path"].tolist(), options, samples["row"].tolist())
    cells = [replace(each, name=name) for each, name in zip(maps, samples["sample"], strict=True)]
    path = Path(sheet).resolve() if isinstance(sheet, str | Path) else None
    pooled = pool(cells, path.stem if path else "cells", str(path) if path else None, _CELL_SHEET)
    mixed = "The sheet has several conditions, but all its cells are pooled; to compare them, use `compare`."
    return pooled.warned(*warnings_of(samples), *[mixed] * (samples["condition"].nunique() > 1))


def cells_in(contact_map: ContactMap) -> list[ContactMap]:
    """The cells that a .scool or a sheet of cells sums, at its resolution. Any other map has none."""
    if contact_map.format not in ("scool", _CELL_SHEET) or not isinstance(contact_map.source, Pooled):
        return []
    new_names = {old: new for new, old in contact_map.stored_names.items()}
    return [replace(cell.renamed(new_names), resolution=contact_map.resolution) for cell in contact_map.source.maps]


def describe_map(contact_map: ContactMap) -> dict[str, Any]:
    """A map's entry among the `inputs` of `run.json`, from which `reopen` opens it again."""
    return {
        "name": contact_map.name,
        "path": contact_map.path,
        "format": contact_map.format,
        "options": contact_map.options | {"resolution": contact_map.resolution},
        "total_contacts": contact_map.total_contacts,
        "checksum": contact_map.source.checksum,
    }


def reopen(entry: Mapping[str, Any], source: Any = None) -> ContactMap:
    """Open one of a result's `inputs` as it was read then, from its recorded path or from `source` if it has moved."""
    if source is None:
        if not entry.get("path"):
            raise InputError(f"the map {entry.get('name')!r} was in memory when the result was made; give it again.")
        if not Path(entry["path"].partition("::")[0]).exists():
            raise InputError(f"{entry['path']}, which the result was made from, is no longer there; say where it is.")
    options: Any = entry.get("options", {})
    if source is None and entry.get("format") == _CELL_SHEET:
        return open_cell_sheet(entry["path"], options)
    opened = _open(entry["path"] if source is None else source, options)
    return replace(opened, name=entry.get("name") or opened.name)


def _open(source: Any, options: ReadOptions) -> ContactMap:
    """The map at the resolution asked for, which is its own or a multiple of that."""
    given = MapInput.of(source, options, _open)
    opened = source if isinstance(source, ContactMap) else _read(given)
    stored_resolution([opened.source.resolution], given.resolution, opened)
    if rules := options.get("rename_chroms"):
        opened = rename(opened, read_renaming(rules))
    return replace(opened, resolution=given.resolution or opened.resolution, assembly=stated_assembly(opened.assembly))


def _read(given: MapInput) -> ContactMap:
    with FileStamp.of(given.file).unchanged() if given.signature else nullcontext():
        chosen = _format_of(given)
        if given.inside and not chosen.has_parts:
            raise InputError(f"{given.file} is not a cooler, so `::{given.inside}` does not apply; leave it out.")
        opened = chosen.read(given)
    path = str(replace(given, path=given.path.resolve())) if given.path else None
    forced = {"format": name} if (name := given.options.get("format")) else {}
    opened = replace(opened, name=_name(given, chosen), path=path, format=chosen.name, options=opened.options | forced)
    return at_locus(opened, given.locus) if given.locus and "chrom" in opened.options else opened


def _format_of(given: MapInput) -> MapFormat:
    if (name := given.options.get("format")) and not FOLDER.fits(given):  # For a folder, it is the format of its files.
        if not (chosen := named(FORMATS, name)).could_be(given):
            raise InputError(f"{given} is not in the format {chosen.name}; check --format.")
        return chosen
    return fitting(FORMATS, given, given, "--format") or _refuse_unknown(given)


def _refuse_unknown(given: MapInput) -> NoReturn:
    """Say what the input is instead, or which of its lines keeps it from being in a format."""
    if given.path is None and not isinstance(given.data, pd.DataFrame):
        raise InputError(
            f"a {type(given.data).__name__} is not a map; give a path, a cooler or hictkpy object, an array, "
            "a sparse matrix or a DataFrame."
        )
    if given.hdf5 is not None:
        if given.hdf5 & {"regions", "edges"}:
            raise InputError(f"{given} is in FAN-C's format; convert it with `fanc to-cooler {given} out.mcool`.")
        raise InputError(f"{given} is an HDF5 file but holds neither a cooler nor a matrix of HiCExplorer.")
    if given.signature.startswith(ZIP_SIGNATURE):
        raise InputError(f"{given} is a zip archive or a workbook; unpack it, or save the matrix as CSV.")
    if not given.preview.rows or (given.path is None and given.data.empty):
        raise InputError(f"{given} is empty: it holds no contacts. Check the step that wrote it.")
    nearly = replace(given)
    vars(nearly)["preview"] = given.preview.usual()
    if candidates := [each for each in FORMATS if each.fits(nearly)]:
        candidates[0].read(given)
    names = ", ".join(each.name for each in candidates or FORMATS)
    raise InputError(f"{given} is not a contact map whose format can be told. If it is one, give --format: {names}.")


def _name(given: MapInput, chosen: MapFormat) -> str:
    """That of the file, or of the sample or cell inside it."""
    if given.path is None:
        return chosen.name
    inside = re.sub(r"(^|/)(resolutions(/.*)?|\d+)$" if "cells/" not in given.inside else "$", "", given.inside)
    own = given.path.resolve().name if given.path.is_dir() else Path(given.path.name.removesuffix(".gz")).stem
    return inside.rpartition("/")[2] or own


def _uses(contact_map: ContactMap, name: str, options: ReadOptions) -> bool:
    """`--chrom` also passes for a map that has just that chromosome, which it then confirms."""
    confirms = name == "chrom" and len(contact_map.chromsizes) == 1
    return name in contact_map.options or bool(confirms and find_chrom(options["chrom"] or "", contact_map.chromsizes))
