"""Structural variants, from VCF, BCF, BEDPE, or BED with a name and a type, all in one form."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import Preview, TableSource
from tadloom.io.formats import Format, read_as
from tadloom.io.intervals import BED_OR_TABLE, BEDPE, TABLE, UNKNOWN, middles
from tadloom.io.numbers import plain_number
from tadloom.io.sequences import htslib
from tadloom.io.tables import chrom_names, describe, find_column, find_header, positions, read_named, refuse
from tadloom.io.text import corrupt_on, first_bytes

DELETION, DUPLICATION, INVERSION, TRANSLOCATION = "DEL", "DUP", "INV", "TRA"
BREAKEND = "BND"
"""A junction that does not say what made it. Its sides tell."""
LEFT, EITHER, RIGHT = -1, 0, 1
"""The side of a breakpoint whose sequence a junction joins."""

_SPELLINGS = {
    DELETION: "del|deletion|loss|cn=?[01]",
    DUPLICATION: r"dup|duplication|gain|(tandem|direct)[ _-]?dup(lication)?|td|cn=?([2-9]|\d\d+)",
    INVERSION: "(h2h|t2t)?inv|inversion",
    TRANSLOCATION: "tra|ctx|trn|translocation",
    BREAKEND: "bnd|breakend",
}
_OTHER_TYPES = r"(?i)<?(ins|insertion|m?cnv|cpx|complex|mei|alu|line1|sva|snv|snp|dup)(:.*)?>?"
_NOT_IN_TANDEM = r"(?i)<?dup[:_](int|dispersed|inv)"
_BY_SIDES = {(LEFT, RIGHT): DELETION, (RIGHT, LEFT): DUPLICATION, (LEFT, LEFT): INVERSION, (RIGHT, RIGHT): INVERSION}
_SIDES = {"+": LEFT, "3": LEFT, "-": RIGHT, "5": RIGHT}
"""As strands, and Delly's CT, spell them."""


class Variants(NamedTuple):
    table: pd.DataFrame
    """`variant`, `type`, `chrom`, `start`, `end`, `mate_chrom`, `mate_position`, `excluded` and `reason`.

    A translocation starts and ends at one breakpoint, and the mate is the other. `excluded` says that a variant failed
    its caller's filters, or that no sample carries it. `reason` says why it cannot be judged.
    """
    sides: np.ndarray
    """The joined sides of a translocation's own breakpoint, and of its mate."""
    own: pd.DataFrame
    """The file's other columns."""
    chromsizes: Mapping[str, int] = {}
    """Those that the file states."""


class Junction(NamedTuple):
    """Two breakpoints, 0-based, as any format gives them."""

    type: str
    """In the file's words."""
    chrom1: str
    position1: float
    chrom2: str | None
    """None if the second breakpoint is not known."""
    position2: float
    side1: int = EITHER
    side2: int = EITHER
    excluded: str | None = None


def read_variants(source: TableSource) -> Variants:
    """Read every row of the file, in its order. One that cannot be judged has a reason."""
    if not isinstance(source, pd.DataFrame) and _is_bcf(source):
        return _read_bcf(source)
    expected = "variants as VCF, BCF or BEDPE, or as BED with a name and DEL, DUP or INV"
    return read_as(FORMATS, source, expected).table


@cache
def type_of(word: str) -> str | None:
    """Our spelling of a type such as `<DUP:TANDEM>` or `deletion`; None for another type."""
    stem = word.strip("<> ").partition(":")[0]
    known = (name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, stem, re.IGNORECASE))
    return None if re.match(_NOT_IN_TANDEM, word) else next(known, None)


def _variants(junctions: pd.DataFrame, names: pd.Series, own: pd.DataFrame) -> Variants:
    """`junctions` has the columns of `Junction`."""
    ends, own = junctions.reset_index(drop=True), own.reset_index(drop=True)
    types, paired = ends["type"].map(type_of).astype("str"), ends["chrom2"].notna()
    together = ends["chrom1"] == ends["chrom2"]
    is_junction = types.isin([BREAKEND, TRANSLOCATION]) | ends["type"].isin(["", "."])
    types = types.mask(is_junction & together, _types_by_sides(ends).fillna(types))
    types[(is_junction | types.notna()) & paired & ~together] = TRANSLOCATION
    reasons = pd.Series(index=ends.index, dtype="str")
    reasons[types.isna()] = "not a deletion, tandem duplication, inversion or translocation"
    reasons[is_junction & (types.isna() | (types == BREAKEND))] = "its type is not given, nor told by strands"
    reasons[types.notna() & ~paired] = "its second breakpoint is not given"
    is_span = together & (types != TRANSLOCATION)
    places = ends[["position1", "position2"]]
    table = pd.DataFrame(
        {
            "type": types.fillna(ends["type"].mask(ends["type"] == "")),
            "chrom": ends["chrom1"].astype("str"),
            "start": places.min(axis=1).where(is_span, ends["position1"]).astype(np.int64),
            "end": places.max(axis=1).where(is_span, ends["position1"]).astype(np.int64),
            "mate_chrom": ends["chrom2"].astype("str").mask(is_span),
            "mate_position": ends["position2"].astype("Int64").mask(is_span | ~paired),
            "excluded": _failed_filters(own).fillna(ends["excluded"].astype("str")),
            "reason": reasons,
        }
    )
    table.insert(0, "variant", _distinct_names(names.reset_index(drop=True), table))
    return Variants(table, ends[["side1", "side2"]].to_numpy(np.int64).T, own)


def _types_by_sides(ends: pd.DataFrame) -> pd.Series:
    """What each junction within a chromosome is, by the sides that it joins."""
    sides = ends[["side1", "side2"]].to_numpy(np.int64).T
    lower, upper = np.where(ends["position1"] <= ends["position2"], sides, sides[::-1]).tolist()
    return pd.Series(list(map(_BY_SIDES.get, zip(lower, upper, strict=True))), ends.index, dtype="str")


def _failed_filters(own: pd.DataFrame) -> pd.Series:
    filters = _texts(own, find_column(own, "FILTER"))
    return ("filtered out: " + filters).mask(filters.str.upper().isin(["", ".", "NA", "PASS"]))


def _distinct_names(names: pd.Series, table: pd.DataFrame) -> pd.Series:
    """A variant without a name is called by its place. A name's second use ends in `#2`."""
    places = table["chrom"] + ":" + table["start"].astype(str) + "-" + table["end"].astype(str)
    names = names.mask(names.isin(["", "."]), places)
    while names.duplicated().any():
        uses = names.groupby(names).cumcount() + 1
        names = names.where(uses == 1, names + "#" + uses.astype(str))
    return names


def _texts(table: pd.DataFrame, column: str | None) -> pd.Series:
    """A column as text, which is empty where a value, or the column, is missing."""
    return pd.Series("", table.index, dtype="str") if column is None else table[column].astype("str").fillna("")


# VCF and BCF

_COLUMNS = ("CHROM", "POS", "ID", "REF", "ALT", "INFO")
_HEADER = [[name] for name in _COLUMNS]
_MATE = re.compile(r"(?P<before>[^\[\]]*)(?P<bracket>[\[\]])(?P<chrom>[^\[\]]+):(?P<position>\d+)[\[\]]")


def _is_bcf(path: str | Path) -> bool:
    if not Path(path).is_file():
        return False
    opener = gzip.open if first_bytes(path).startswith(b"\x1f\x8b") else open
    with corrupt_on(path, OSError, EOFError, zlib.error), opener(path, "rb") as file:
        return file.read(4) == b"BCF\x02"


def _read_bcf(path: str | Path) -> Variants:
    with htslib(path) as pysam, Path(path).open("rb") as handle, pysam.VariantFile(handle) as file:
        *meta, names = str(file.header).splitlines()
        rows = [str(record).rstrip("\n").split("\t") for record in file]
    return _from_records(pd.DataFrame(rows, columns=names.split("\t"), dtype="str"), "\n".join(meta), path)


def _read_vcf(preview: Preview) -> Variants:
    """Text is not left to pysam, which reads END=1.8e+06 as 1 and refuses a blank last line."""
    if not preview.rows:  # Only a header, whose lines of settings show no separator.
        preview = Preview.of(preview.source, "\t")
    table = read_named(preview, *_HEADER, lacks="the line of a VCF file that starts with #CHROM")
    return _from_records(table, "\n".join(row.text for row in preview.comments), preview.source)


def _from_records(table: pd.DataFrame, meta: str, source: object) -> Variants:
    """POS is the base before a variant, so it is also the variant's start when counted from 0."""
    chrom, pos, name, ref, alt, info = (_texts(table, find_column(table, each)) for each in _COLUMNS)
    refuse(source, table.index, (chrom == "") | (info == ""), "expected VCF's eight fields, from CHROM to INFO.")
    table = table.assign(**{str(pos.name): positions(pos, source)})
    genotypes = table.loc[:, keys:] if (keys := find_column(table, "FORMAT")) else table[[]]
    columns = (chrom_names(chrom), table[pos.name], ref, alt, info, genotypes.astype("str").fillna(".").to_numpy())
    # From version 4.4 on, CN in INFO counts the copies on one haplotype.
    info_ploidy = 1 if re.search(r"##fileformat=VCFv4\.[4-9]", meta) else 2
    found = [
        (row, *junction)
        for row, fields in enumerate(zip(*(column.tolist() for column in columns), strict=True))
        for junction in _Record.of(*fields).junctions(info_ploidy)
    ]
    ends = pd.DataFrame(found, columns=["row", *Junction._fields]).astype({"row": int, "type": "str"})
    refuse(source, table.index[ends["row"]], ends["position2"].isna(), "its END or SVLEN is not a position.")
    positions(ends["position2"].astype(float).set_axis(table.index[ends["row"]]), source)
    own = table.drop(columns=[chrom.name, name.name]).iloc[ends["row"]]
    contigs = re.findall(r"##contig=<(.*)>", meta)
    stated = [dict(re.findall(r"(\w+)=([^,]*)", contig)) for contig in contigs]
    lengths = {
        each["ID"]: int(each["length"]) for each in stated if "ID" in each and each.get("length", "").isdecimal()
    }
    return _variants(ends, name.iloc[ends["row"]], own)._replace(chromsizes=lengths)


class _Record(NamedTuple):
    """A line of a VCF file."""

    chrom: str
    position: int
    ref: str
    alleles: list[str]
    info: dict[str, str]
    samples: list[str]
    """FORMAT, then each sample's field."""

    @classmethod
    def of(cls, chrom: str, position: int, ref: str, alt: str, info: str, samples: list[str]) -> "_Record":
        entries = dict(entry.partition("=")[::2] for entry in info.split(";"))
        given = {key: value for key, value in entries.items() if value not in ("", ".")}
        return cls(chrom, position, ref, alt.split(","), given, samples)

    def junctions(self, info_ploidy: int) -> Iterator[Junction]:
        """One for each different thing that the alleles do, such as a deletion and a duplication."""
        alleles_of: dict[Junction, list[int]] = {}
        for number, allele in enumerate(self.alleles, 1):
            word = self._type(allele)
            if word.upper() in ("CNV", "MCNV") and (changes := self._copy_changes(info_ploidy)):
                alleles_of |= {self._junction(change, allele, number): [] for change in changes}
            elif word != "CN1" or len(self.alleles) == 1:  # Among other copy numbers, one copy is the reference.
                alleles_of.setdefault(self._junction(type_of(word) or word, allele, number), []).append(number)
        for junction, numbers in alleles_of.items():
            yield junction._replace(excluded=self._not_carried(numbers)) if numbers else junction

    def _type(self, allele: str) -> str:
        """A symbolic allele is more exact than SVTYPE, as in <DUP:INT>, or <DEL> with SVTYPE=CNV."""
        stated = self.info.get("SVTYPE", "")
        if allele.startswith("<") and allele.endswith(">"):
            symbol = allele[1:-1].replace("=", "")
            return stated if symbol.startswith("CN") and type_of(stated) and len(self.alleles) == 1 else symbol
        if _MATE.match(allele) or re.fullmatch(r"\.\w+|\w+\.", allele):
            return stated or BREAKEND
        if allele.isalpha():
            return stated or {1: DELETION, 0: "SNV", -1: "INS"}[np.sign(len(self.ref) - len(allele))]
        return stated or "other"

    def _copy_changes(self, info_ploidy: int) -> list[str]:
        """The types that the copy numbers of the samples, or else that in INFO, stand for."""
        texts, normal = self._of_samples("CN") - {"."}, 2
        if not texts:
            texts, normal = set(self.info.get("CN", "").split(",")), info_ploidy
        copies = {round(number) for text in texts if (number := plain_number(text)) is not None and np.isfinite(number)}
        return sorted({DELETION if number < normal else DUPLICATION for number in copies - {normal}})

    def _junction(self, word: str, allele: str, number: int) -> Junction:
        if mate := _MATE.match(allele):
            # In G[chr2:5[ the bases come first, so this end keeps its left. The bracket opens to the mate's kept side.
            own, other = LEFT if mate["before"] else RIGHT, RIGHT if mate["bracket"] == "[" else LEFT
            here, there = max(self.position - (own == RIGHT), 0), max(int(mate["position"]) - (other == RIGHT), 0)
            return Junction(word, self.chrom, here, mate["chrom"], there, own, other)
        chrom: str | None = self.info.get("CHR2")
        if word in (BREAKEND, TRANSLOCATION):
            # GATK-SV and gnomAD give the mate as END2 or POS2, and END is then this breakpoint again.
            ends = [self._number(key, number) for key in ("POS2", "END2", "END") if key in self.info]
            end = next((end for end in ends if end not in (self.position, self.position + 1)), None)
        elif chrom := chrom or self.chrom:
            end = self._end(allele, number)
        strands = self.info.get("STRANDS") or self.info.get("STRAND") or self.info.get("CT", "").replace("to", "")
        side1, side2 = (_SIDES.get(letter, EITHER) for letter in strands.ljust(2)[:2])
        if end is None or chrom is None:
            return Junction(word, self.chrom, self.position, None, self.position, side1, side2)
        return Junction(word, self.chrom, self.position, chrom, end, side1, side2)

    def _end(self, allele: str, number: int) -> float | None:
        if "END" in self.info:
            return self._number("END", number)
        if "SVLEN" in self.info:
            return self.position + abs(self._number("SVLEN", number))
        lost = len(self.ref) - len(allele) if allele.isalpha() else 0
        return self.position + lost if lost > 0 else None

    def _number(self, key: str, allele: int) -> float:
        """The value in INFO, which may have one for each allele; NaN if it is no number."""
        text = self.info[key].split(",")[:allele][-1]
        number = int(text) if text.isdecimal() else plain_number(text)
        return np.nan if number is None else number

    def _not_carried(self, numbers: list[int]) -> str | None:
        """A genotype that is not called, or not given, may hold the allele."""
        genotypes = self._of_samples("GT")
        alleles = set(re.split("[/|]", "/".join(genotypes)))
        if not genotypes or alleles & {".", *map(str, numbers)}:
            return None
        return f"not carried: genotype {', '.join(sorted(genotypes))}"

    def _of_samples(self, key: str) -> set[str]:
        """The different values that the samples have for a key of FORMAT."""
        if key not in (keys := self.samples[0].split(":") if self.samples else []):
            return set()
        return {dict(zip(keys, sample.split(":"), strict=False)).get(key) or "." for sample in set(self.samples[1:])}


# BED and BEDPE

_TYPE = ("svtype", "sv_type", "svclass", "variant_type", "type")
_NAME = ("name", "variant", "id", "sv_id", "variant_id", "id/name")


def _described(table: pd.DataFrame) -> tuple[pd.Series, pd.Series, pd.DataFrame]:
    """The names, the types and the other columns. Without a header, the types are the column with the most of them."""
    name, named = find_column(table, *_NAME), find_column(table, *_TYPE)
    if named is None:
        texts = table.select_dtypes(exclude="number").iloc[
            :1000, ::-1
        ]  # Of a name and a type that are alike, the type.
        words = {column: _texts(texts, column) for column in texts}
        counts = {column: (w.map(type_of).notna() | w.str.fullmatch(_OTHER_TYPES)).sum() for column, w in words.items()}
        named = max(counts, key=counts.__getitem__) if any(counts.values()) else None
    return _texts(table, name), _texts(table, named), table.drop(columns=[name, named], errors="ignore")


def _from_intervals(preview: Preview) -> Variants:
    table = BED_OR_TABLE.read(preview)
    names, words, own = _described(table.iloc[:, 3:])
    if len(table) and (words == "").all():
        raise InputError(
            f"{describe(preview.source)} does not say what its variants are; "
            "put a name in the fourth column, and DEL, DUP or INV in the fifth."
        )
    if not TABLE.fits(preview) and words.name == "score":  # BED's names do not fit from the fifth column on.
        own = own.rename(columns={"strand": "column_6"})
    mates = table["chrom"].mask(words.map(type_of).isin([BREAKEND, TRANSLOCATION]))
    ends = Junction(words, table["chrom"], table["start"], mates, table["end"])
    return _variants(pd.DataFrame(ends._asdict()), names, own)


def _from_pairs(preview: Preview) -> Variants:
    """A breakpoint is the middle of its interval."""
    table = BEDPE.read(preview)
    names, words, others = _described(table.iloc[:, 6:])
    strands = [_texts(others, find_column(others, f"strand{side}", f"strand{letter}")) for side, letter in ("1A", "2B")]
    mates = table["chrom2"].mask(table["chrom2"] == UNKNOWN)
    sides = (each.map(_SIDES).fillna(EITHER) for each in strands)
    columns = [words, table["chrom1"], middles(table, "1"), mates, middles(table, "2"), *sides, None]
    ends = pd.DataFrame(dict(zip(Junction._fields, columns, strict=True)))
    oriented = _in_usual_strands(ends, bool(find_column(others, "brass_score", "bkdist")))
    return _variants(oriented, names, pd.concat([table.iloc[:, :6], others], axis=1))


def _in_usual_strands(ends: pd.DataFrame, is_brass: bool) -> pd.DataFrame:
    """Usually `+ -` is a deletion; BRASS writes `+ +`. The rows that have both a type and strands tell which it is.

    Strands that fit the types under no convention say nothing.
    """
    signs = [(1, -1), (1, 1), (-1, -1), (-1, 1)] if is_brass else [(1, 1), (1, -1), (-1, -1), (-1, 1)]
    readings = [ends.assign(side1=one * ends["side1"], side2=other * ends["side2"]) for one, other in signs]
    types = ends["type"].map(type_of)
    known = types.isin(_BY_SIDES.values()) & (ends["chrom1"] == ends["chrom2"]) & (ends["side1"] * ends["side2"] != 0)
    agreeing = [(_types_by_sides(reading[known]) == types[known]).sum() for reading in readings]
    if known.any() and max(agreeing) <= known.sum() / 2:
        return ends.assign(side1=EITHER, side2=EITHER)
    return readings[np.argmax(agreeing)]


def _is_vcf(preview: Preview) -> object:
    return find_header(preview, *_HEADER) or any("##fileformat=VCF" in row.text for row in preview.comments[:1])


FORMATS = (
    Format("vcf", _is_vcf, _read_vcf, special_case_of=("bed", "bedpe")),
    Format("bedpe", BEDPE.fits, _from_pairs, special_case_of=("bed",)),
    Format("bed", BED_OR_TABLE.fits, _from_intervals),
)
