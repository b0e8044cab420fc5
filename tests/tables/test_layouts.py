"""Which lines of a file are its header and its rows, and what training remembers of that."""

import pandas as pd
import pytest

from cart_engine import InputError
from tests.tables.saving import contents, plain, scored, table_of, train, workbook

TABLE = {"a": [1.5, 20, 300.25, 4], "shop": ["north", "south", "north", "east"], "y": list("pqpq")}
FRAME = pd.DataFrame(TABLE)
CSV = FRAME.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)


def as_sheet(text):
    return workbook(s=[line.split(",") for line in text.splitlines()])


SAME = {
    "single spaces": CSV.replace(",", " "),
    "runs of spaces": CSV.replace(",", "   "),
    "spaces and tabs": CSV.replace(",", "  \t ", 1).replace(",", "  "),
    "spaces, with decimal commas": CSV.replace(",", " ").replace(".", ","),
    "spaces, under a title": "The loan book of 2024\n\n" + CSV.replace(",", " "),
    "aligned right": FRAME.to_string(index=False),
    "aligned, with row numbers": FRAME.to_string(),
    "R's write.table": '"a" "shop" "y"\n' + FRAME.to_csv(sep=" ", header=False, quoting=1),
    "Markdown": "".join(f"| {line.replace(',', ' | ')} |\n" for line in [HEADER, "---:,:---,---", *BODY.split()]),
    "a database's output": f"{HEADER}\n-----+----+--\n{BODY}(4 rows)\n".replace(",", " | "),
    "the header again": CSV.replace("300.25", f"{HEADER}\n300.25"),
    "the header again, after a mark": CSV.replace("300.25", f"\ufeff{HEADER}\n300.25"),
    "the header again, in a sheet": as_sheet(CSV.replace("300.25", f"{HEADER}\n300.25")),
    "notes": CSV + "\n\nAmount funded in all: 123450\nPrinted by the loans office\n",
    "notes with commas": CSV + "\nSource: the bank, its branches, its agents, and others\n",
    "padded notes": CSV + ",,\nPrinted by the loans office,,\n* provisional,,\n,,\n",
    "a note right below": CSV + "Source: loans office",
    "notes in a sheet": as_sheet(CSV + "\nPrinted by the loans office"),
    "notes below spaces": CSV.replace(",", " ") + "\nAmount funded in all: 123450\n",
}


@pytest.mark.parametrize("form", SAME)
def test_every_layout_gives_the_same_table(form):
    read = train(SAME[form])
    assert contents(read) == TABLE
    assert scored(read, SAME[form]) == scored(train(CSV), SAME[form]) == scored(read, CSV)


def test_aligned_columns_may_have_empty_cells_and_spaces_in_names_and_values():
    text = "home town   loan size  y\nNew York         1.5  p\nBern                  q\n                  20  p\n"
    assert contents(train(text)) == {
        "home town": ["New York", "Bern", None],
        "loan size": [1.5, None, 20],
        "y": list("pqp"),
    }
    assert plain(train("a b y\n1  p\n2 3 q\n").X["b"]) == [None, 3]


def test_one_column_of_words_is_not_cut_at_its_spaces():
    read = train("home town,y\nNew York,p\nSan Jose,q\n")
    assert scored(read, "home town\nSan Jose\nNew York\n") == [[1], [0]]


@pytest.mark.parametrize("last", ["7.5", "7.5,nor", "New York"])
def test_a_row_that_was_cut_short_is_no_note(last):
    with pytest.raises(InputError, match="Line 4 has"):
        train(f"town,a,y\nSan Jose,1,p\nBern,2,q\n{last}")


def test_a_last_row_with_only_its_first_value_is_a_row():
    assert table_of("town,a\nBern,1\nChur,2\nNew York,\n").n_rows == 3


@pytest.mark.parametrize("save", [str, as_sheet])
@pytest.mark.parametrize(
    "text", [BODY, "red,lo\nred,hi\nblue,lo\n", "red,lo\n" * 4, "0,0,a\n1,?,b\n", "2024-01-31,a\n2024-02-01,b\n"]
)
def test_a_first_row_that_could_be_data_is_asked_about(text, save):
    with pytest.raises(InputError, match=r"Line 1 could be the header or a row of data.*`header`"):
        table_of(save(text))
    table = table_of(save(text), header="none")
    assert (table.names[:2], table.n_rows) == (("x0", "x1"), text.count("\n"))


@pytest.mark.parametrize("names", ["0,1,2", "2022,2023,2024", "2024-01,2024-02,2024-03", "1,2,size"])
def test_a_header_is_not_asked_about_for_its_numbers(names):
    assert table_of(f"{names}\n5,1.5,7\n6,3,4\n").names == tuple(names.split(","))


@pytest.mark.parametrize("save", [str, as_sheet])
def test_header_names_a_line(save):
    file = save("\nX1,X2,Y\na,b,y\n1,2,p\n3,4,q\n5,6,p\n")
    with pytest.raises(InputError, match="Line 3 looks like a second row of the header"):
        train(file)
    read = train(file, header=3)
    assert scored(read, file)[0] == scored(read, "b,a\n2,1\n")[0] == [1, 2]
    with pytest.raises(InputError, match="`header` is 1, but that line is blank"):
        train(file, header=1)


def test_a_version_trained_with_no_header_scores_files_with_or_without_one():
    read = train("p,1,5\nq,2,6\n", target="x0", header="none")
    for file in ("q,2,6\n", "2,6\n", "x2,x1\n6,2\n", as_sheet("q,2,6\nq,2,6")):
        assert scored(read, file)[0] == [2, 6]
    for file in ("7,q,2,6\n8,p,1,5\n", "y,a,b\nq,2,6\n"):
        with pytest.raises(InputError, match=r"`header`"):
            scored(read, file)


def test_trainings_delimiter_serves_a_file_that_needs_it():
    read = train("a~b~y\n1~u, v~p\n2~w, x~q\n", delimiter="~")
    assert scored(read, "a~b\n2~u, v\n") == scored(read, "a;b\n2;u, v\n") == [[2, 0]]


@pytest.mark.parametrize(
    "rows", ['",2,p\nnorth,3,q\n",4,p\n', '",2,p\n",4,p\n', '"big,2,p\nnorth,3,q\n5",4,p\n'], ids=range(3)
)
def test_quotes_swallow_no_rows_unseen(rows):
    with pytest.raises(InputError, match="Line 3 opens a quote that only closes on line"):
        train(f"shop,a,y\nnorth,1,q\n{rows}north,5,q\n")


def test_an_address_of_several_lines_is_one_cell():
    address = "1 High St, Flat 2, rear\nLeeds"
    assert plain(train(f'shop,a,y\nnorth,1,q\n"{address}",2,p\n').X["shop"]) == ["north", address]


def numbered(name, numbers):
    return f"{name},a,y\n" + "".join(f"{n},{row % 3},{'pq'[row > 20]}\n" for row, n in enumerate(numbers))


@pytest.mark.parametrize(
    ("name", "numbers", "is_kept"),
    [
        *((name, range(1, 41), False) for name in ("No", "编号", "#", "RowNumber", "LoanNumber", "Sl. No.")),
        ("contract", range(200, 9000, 7), False),
        ("contract", range(9000, 200, -7), False),
        ("anything", range(1, 121), False),
        ("year", range(1980, 2020), True),
        ("dose", range(1, 41), True),
        ("number", [3, 1, 2, 5], True),
        ("income", [*range(200, 9000, 7), 300], True),
        ("share", [n + 0.5 for n in range(900)], True),
    ],
)
def test_row_numbers_and_keys_are_left_out_under_any_name(name, numbers, is_kept):
    read = train(numbered(name, numbers))
    assert list(read.X) == [name, "a"][not is_kept :]
    assert is_kept or "Name it in `features`" in read.notes[0]
