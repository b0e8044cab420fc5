"""What the cells of a column are read as."""

import random
from datetime import datetime, timedelta

import pytest

from cart_engine import InputError
from tests.tables.saving import column_file, contents, plain, read_x, train


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2"], [1.5, 2]),
        (["1.234,5", "1.234", "1.234.567"], [1234.5, 1234, 1234567]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 234", "1\xa0234,5", "1\u202f000", "1'234"], [1234, 1234.5, 1000, 1234]),
        (["12%", "7 %", "0.07%", "0.5"], [0.12, 0.07, 0.0007, 0.5]),
        (["$5", "-$5", "$-5", "($1,200.50)", "$ 7", "8"], [5, -5, -5, -1200.5, 7, 8]),
        (["5,50 €", "1.200 €"], [5.5, 1200]),
        (["1e3", "1E-2", "+4", ".5", "5.", " 6 "], [1000, 0.01, 4, 0.5, 5, 6]),
        (["1,5E+3", "\N{MINUS SIGN}2", "\uff11\uff12"], [1500, -2, 12]),
        (["155.7-", "1,200.00-", "3"], [-155.7, -1200, 3]),
        (["12 kg", "7.5kg"], [12, 7.5]),
        (["08", "7.5"], [8, 7.5]),
        (["NA", "1", "", "N/A", "NaN", "null", "?", "#N/A", "n/a"], [None, 1, *[None] * 7]),
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_numbers_as_people_write_them(cells, numbers, delimiter):
    assert read_x(cells, delimiter) == numbers


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", ","), ("1,234", ";"), ("1.234", ";"), ("$1.234", "\t")])
def test_a_mark_that_the_file_cannot_settle_is_asked_about(cell, delimiter):
    with pytest.raises(InputError, match=r"row 2: .* two ways.*`decimal`"):
        read_x(["7", cell], delimiter)
    mark, other = (",", ".") if "," in cell else (".", ",")
    assert read_x(["7", cell], delimiter, decimal=mark) == [7, 1.234]
    assert read_x(["7", cell], delimiter, decimal=other) == [7, 1234]


def test_another_column_settles_a_mark():
    assert read_x(["1.234"]) == [1.234]
    assert plain(train("x;z;y\n1.234;0,5;a\n").X["x"]) == [1234]
    assert plain(train("x;z;y\n1.234;0.5;a\n").X["x"]) == [1.234]
    assert plain(train('x,z,y\n1.234,"0,5",a\n').X["x"]) == [1234]
    assert plain(train('x,z,y\n"1,234",0.5,a\n').X["x"]) == [1234]


MANY = [str(number) for number in range(30)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "2", "12O"], "row 3: '12O' is not a number"),
        (["about 3", *MANY], "row 1: 'about 3' is not a number"),
        ([*MANY, *["unknown"] * 40], "row 31: 'unknown' is not a number.*`missing`"),
        ([f"{n}.5{end}" for n in MANY for end in ("", " CR")], "row 2: '0.5 CR' is not a number"),
        (["1", "2", "12 k"], "row 3: '12 k' is not a number"),
        (["1", "2", "10²"], "row 3: '10²' is not a number"),
        (["1", "2", "1,23,4"], "row 3: '1,23,4' is not a number"),
        (["$1", "$2", "€3"], r"row 3: '€3' is not a number in \$"),
        (["1.5", "2.5", "3,5"], "row 3: '3,5' does not fit the decimal mark"),
        (["12%", "13"], "row 2: '13' has no % sign"),
        (["1", "-inf"], "row 2: '-inf' is infinite"),
        (["$1", "1e999"], "row 2: '1e999' is infinite"),
        (["2024-01-31", "2024-02-01", "2024-02-30"], "row 3: '2024-02-30' is not a date"),
        (["01/02/2024", "03/04/2024"], "row 1: '01/02/2024' may have the day or the month first.*`date_order`"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], "row 3: '01/31/2024' is no date with the day first"),
        (["31/01/55"], "either century"),
        (["AA", "Aa", "AA"], "row 2: 'Aa' differs from 'AA' only in letter case.*`letter_case`"),
    ],
)
def test_a_doubtful_cell_is_named(cells, cause):
    with pytest.raises(InputError, match=cause):
        read_x(cells)


def test_a_mix_of_numbers_and_words_is_categorical_with_a_note():
    read = train(column_file(["2", "4", "more"] * 5))
    assert read.X["x"].levels == ("2", "4", "more")
    assert "mixes numbers with text such as 'more'" in read.notes[0]


def test_missing_lists_other_marks():
    assert read_x(["1", "Unknown", "-999", "-999.0"], missing=["unknown", -999]) == [1, None, None, None]
    assert read_x(["NA", "FR", "-"], missing=["-"]) == ["NA", "FR", None]
    assert read_x(["2024-01-31", "9999-12-31"], missing=["9999-12-31"]) == ["2024-01-31", None]
    assert plain(train({"x": [1, -999], "y": ["a", "b"]}, missing=["-999"]).X["x"]) == [1, None]


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y.%m.%d",
            "%Y年%m月%d日",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%d-%m-%Y",
            "%m/%d/%y",
        ),
        *("%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a, %d %b %Y", "%A, %B %d, %Y", "%b-%Y", "%Y-%m"),
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%fZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d%b%Y:%H:%M:%S"),
    ],
)
def test_dates_agree_with_strptime(spelling):
    rng = random.Random(spelling)
    moments = [datetime(1971, 1, 1) + timedelta(seconds=rng.uniform(0, 2.2e9)) for _ in range(60)]
    texts = [moment.strftime(spelling) for moment in moments]
    column = train(column_file([*texts, "NA", ""])).X["x"]
    assert column.tolist() == [*(datetime.strptime(text, spelling) for text in texts), None, None]


def test_a_zone_becomes_utc():
    cells = ["2024-01-31T23:30:00-01:30", "2024-02-01 03:00+0200", "2024-02-01T01:00Z", "2024-02-01T00:30-00:30"]
    assert set(read_x(cells)) == {"2024-02-01T01:00"}


def test_date_order_and_types_decide():
    assert read_x(["1/2/2024"], date_order="dmy") == ["2024-02-01"]
    assert read_x(["1/2/2024"], date_order="mdy") == ["2024-01-02"]
    assert read_x(["20240131"]) == [20240131]
    assert read_x(["20240131"], types={"x": "date"}) == ["2024-01-31"]
    assert read_x(["007"], types={"x": "numeric"}) == [7]
    assert read_x(["7", "7.0", "NA", "1.10"], types={"x": "categorical"}) == ["7", "7", None, "1.10"]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["007", "07", "7"], ["007", "07", "7"]),
        (["NA", "None", "null", "FR", ""], ["NA", "None", "null", "FR", None]),
        ([" Zürich", "Zu\u0308rich\xa0", "ZÜRICH", "Zürich."], ["Zürich"] * 4),
        (["Yes", "YES", "YES", "no", "No"], ["YES", "YES", "YES", "No", "No"]),
        (["TRUE", "false", "True", "NA"], ["true", "false", "true", None]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["1", "1-", "2-"], ["1", "1-", "2-"]),
        (["1-5", "6-10", "10+"], ["1-5", "6-10", "10+"]),
        (["1 star", "2 stars", "3 stars"], ["1 star", "2 stars", "3 stars"]),
    ],
)
def test_levels(cells, levels):
    assert read_x(cells) == levels


def test_codes_are_the_same_from_json():
    assert plain(train({"x": ["007", "07", 7, 7.0], "y": list("abab")}).X["x"]) == ["007", "07", "7", "7"]


def test_letter_case_decides_for_short_codes():
    assert read_x(["AA", "Aa", "AA"], letter_case="fold") == ["AA", "AA", "AA"]
    assert read_x(["AA", "Aa", "AA"], letter_case="keep") == ["AA", "Aa", "AA"]


def test_a_bare_na_is_a_gap_only_among_quoted_text():
    read = train('r,country,y\n"NA",NA,a\nNA,FR,b\n"FR","Korea, South",a\n')
    assert contents(read) == {"r": ["NA", None, "FR"], "country": ["NA", "FR", "Korea, South"], "y": list("aba")}


def test_quoted_digits_are_numbers():
    assert contents(train('"x","y"\n"5","a"\n,"b"\n"6",NA\n')) == {"x": [5, None, 6], "y": ["a", "b", None]}


def test_a_boolean_among_json_numbers_is_not_a_number():
    with pytest.raises(InputError, match="row 3: True is not a number"):
        train({"x": [1.5, 2.5, True], "y": list("aba")})
