import pytest
from region_spellings import SPELLINGS

from tadloom import InputError
from tadloom.genome import parse_region

SIZES = {"chr1": 12_500_000, "chr10": 12_500_000}


@pytest.mark.parametrize(("text", "span"), SPELLINGS.items())
def test_a_region_as_people_write_it(text, span):
    assert parse_region(text, SIZES) == ("chr10", *span)


def test_a_position_is_a_region_only_where_a_window_is_wanted():
    assert parse_region("chr1:5Mb", SIZES, around=2_000_000) == ("chr1", 4_000_000, 6_000_000)
    with pytest.raises(InputError, match="not a region"):
        parse_region("chr1:5Mb", SIZES)


@pytest.mark.parametrize("text", ["chr1:7.5-2Mb", "chr1:7Mb-2", "chr1:20Mb"])
def test_a_reversed_or_absent_region_is_refused(text):
    with pytest.raises(InputError, match="is empty"):
        parse_region(text, SIZES, around=100)
