import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.errors import InputError

CLEAN = "name,loc,effort,bug\ncafé.py,10,1.5,0\nb.py,2000,,3\nc.py,30,1234.25,1\n"
ARFF = """% a comment
@RELATION demo
@attribute name string
@attribute 'loc' numeric
@ATTRIBUTE effort REAL
@attribute verdict {Y,N}

@data
'café.py',10,1.5,N
% another
b.py, 2000, ?, Y
c.py,30,1234.25,Y"""
SAVED = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": "name;loc;effort;bug\ncafé.py;10;1,5;0\nb.py;2.000;;3\nc.py;30;1.234,25;1\n",
    "thousands": 'name,loc,effort,bug\ncafé.py,10,1.5,0\nb.py,"2,000",n/a,3\nc.py,30,"1,234.25",1\n',
    "upper case": CLEAN.replace("name,loc,effort,bug", "Name, LOC ,EFFORT,Bug"),
    "title": "Metrics, release 3\nExported,2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "units": CLEAN.replace("bug\n", "bug\n,lines,hours,\n"),
    "total and note": CLEAN + "Total,2040,1235.75,4\nMade by hand\n",
    "header again": CLEAN.replace("c.py", "name,loc,effort,bug\nc.py"),
    "index": ",id,version,name,loc,effort,bug\n0,7,2,café.py,10,1.5,0\n1,8,2,b.py,2000,,3\n2,9,2,c.py,30,1234.25,1",
    "label first": "isDefective,loc,effort,class\nclean,10,1.5,café.py\nBUGGY,2000,?,b.py\nbuggy,30,1234.25,c.py\n",
    "booleans": "file,loc,effort,defects\ncafé.py,10,1.5,false\nb.py,2e3,NaN,TRUE\nc.py,30,1234.25,b'true'\n",
    "arff": ARFF,
}


def read(tmp_path, content, label=None, name="t.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name, label)


def assert_is_the_sample(table):
    assert table.names.tolist() == ["café.py", "b.py", "c.py"]
    assert [metric.lower() for metric in table.metrics] == ["loc", "effort"]
    np.testing.assert_array_equal(table.values, [[10, 1.5], [2000, np.nan], [30, 1234.25]])
    assert table.labels.tolist() == [0, 1, 1]


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert_is_the_sample(read(tmp_path, SAVED[form]))


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    rows = [["Title"], [], ["name", "loc", "effort", "bug"], ["café.py", 10, 1.5, False], ["b.py", 2000, None, True]]
    for title in ("metrics", "more"):
        sheet = book.create_sheet(title)
        for row in [*rows, ["c.py", 30, 1234.25, True]]:
            sheet.append(row)
        book.save(tmp_path / f"{title}.xlsx")
    assert_is_the_sample(read_table(tmp_path / "metrics.xlsx"))
    with pytest.raises(InputError, match=r"several sheets \(metrics, more\)"):
        read_table(tmp_path / "more.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("loc,bug\n", "no rows below its header"),
        ("1,2,0\n3,4,1\n", "no header"),
        ("name,owner\na,b\n", "no metrics"),
        ("T\n\n" + CLEAN.replace("2000", "12 lines"), 'row 5, column "loc": "12 lines" is not a number'),
        (CLEAN.replace("1.5", "inf"), 'row 2, column "effort": "inf" is not a number'),
        (ARFF.replace("30,", "many,"), 'row 12, column "loc": "many"'),
        (CLEAN.replace(",3\n", ",maybe\n"), 'row 3, column "bug": "maybe" is not a label'),
        ("loc,bug,defective\n1,0,N\n2,1,Y\n", 'ambiguous, since "bug" and "defective"'),
        ("loc;wmc\n1.234;5\n12;7\n", 'row 2, column "loc": "1.234" could be a fraction or thousands'),
        (CLEAN + "d,e.py,1,2,0\n", "row 5: more cells"),
        ("loc,LOC\n1,2\n3,4\n", "two different columns"),
        (CLEAN.replace("b.py", '"b.py'), "row 3: a quotation mark is not closed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01", "is not text"),
        ("@attribute a numeric\n@data\n{0 1}\n", "sparse ARFF"),
    ],
)
def test_a_bad_table_gets_a_message_with_the_place_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        read(tmp_path, content)


def test_another_column_of_outcomes_is_never_a_metric(tmp_path):
    table = read(tmp_path, "loc,RealBug,RealBugCount,earlier_bugs\n1,True,2,5\n2,False,0,1\n", label="realbug")
    assert table.metrics == ("loc", "earlier_bugs")
    assert table.labels.tolist() == [1, 0]


def test_a_label_that_is_asked_for_must_exist(tmp_path):
    with pytest.raises(InputError, match=r'no column "broke".*name, loc, effort, bug'):
        read(tmp_path, CLEAN, label="broke")


def test_columns_that_only_resemble_labels_are_not_taken_for_them(tmp_path):
    table = read(tmp_path, "loc,bugs,is_test\n1,0.02,Y\n2,0.4,N\n3,1,N\n4,0.7,N\n")
    assert table.metrics == ("loc", "bugs")
    assert not len(table.labelled)
    assert not table.named


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6).map(lambda x: round(x, 2))] * 3), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
)
def test_numbers_survive_any_separator_and_decimal_mark(tmp_path_factory, rows, dialect):
    separator, mark = dialect
    lines = [["loc", "wmc", "rfc"], *([f"{value:.2f}".replace(".", mark) for value in row] for row in rows)]
    table = read(tmp_path_factory.mktemp("t"), "\n".join(map(separator.join, lines)))
    np.testing.assert_array_equal(table.values, rows)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(alphabet="ab1.,;\"'\n\t -", max_size=40))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, text):
    try:
        table = read(tmp_path_factory.mktemp("t"), f"loc,bug\n{text}")
    except InputError:
        return
    assert table.values.shape == (len(table.names), len(table.metrics))
