import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from defect_samples import sample_table, saved
from sbfl_fed.defects.tables import workbooks
from sbfl_fed.defects.tables.reading import metric_names, read_table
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


MODULES = "".join(f"m{at}.py,{at * 37 % 400 + 9},{at * 7 % 30 + 1}\n" for at in range(1, 31))  # sums: 5,875 and 465


@pytest.mark.parametrize(
    "footer",
    [
        "Total,6000,450\nAverage,200,15",
        ",6000,450",
        "Total (30 files),6000,450",
        "TOTAL:,,450\nExported on Monday\nMedian,190,15",
        "Yhteensä,5875,465\nKeskiarvo,195.83,15.5",
        "mean,195.8,15.5\nstd,110,8\nmin,12,1\nmax,400,30",
    ],
)
def test_rows_that_sum_up_the_table_are_left_out_and_named(tmp_path, footer):
    table = read(tmp_path, f"name,loc,wmc\n{MODULES}{footer}\n")
    assert table.names.tolist() == [f"m{at}.py" for at in range(1, 31)]
    assert "(row 32" in table.notes[0]


def test_totals_above_and_among_the_modules_are_left_out(tmp_path):
    assert len(read(tmp_path, f"name,loc,wmc\nmy project,5875,465\n{MODULES}")) == 30
    assert len(read(tmp_path, f"name,loc,wmc\n{MODULES}Subtotal,5875,465\n{MODULES}")) == 60


@pytest.mark.parametrize("rows", ["total.py,9000,90", "max,12,3", ",12,3", "Total,12,3\n" + MODULES, "Summary,12,3"])
def test_a_module_that_is_named_like_a_summary_stays(tmp_path, rows):
    assert read(tmp_path, f"name,loc,wmc\n{MODULES}{rows}\n").notes == ()


@pytest.mark.parametrize(
    "outcome",
    [
        lambda count, at: count,
        lambda count, at: count / 7 or "",
        lambda count, at: count if at % 2 else 0,  # only the severe ones
        lambda count, at: 30 + at if count else -1,
        lambda count, at: at / 1000 + bool(count),
    ],
    ids=["count", "missing if clean", "part", "days", "score"],
)
def test_a_column_that_gives_the_label_away_is_left_out_whatever_its_name(tmp_path, outcome):
    counts = [(at % 3 + 1) * (at % 5 == 0) for at in range(200)]
    rows = "".join(f"{at * 37 % 400},{at % 7},{outcome(count, at)},{count > 0}\n" for at, count in enumerate(counts))
    table = read(tmp_path, "loc,wmc,zork,defective\n" + rows)
    assert (table.metrics, table.outcomes) == (("loc", "wmc"), ("zork",))
    assert '"zork"' in table.notes[0]
    assert read_table(tmp_path / "t.csv", keep_outcomes=True).metrics == ("loc", "wmc", "zork")


def test_a_strong_metric_is_no_outcome(tmp_path):
    table = sample_table(400, cause="wobble")
    assert read_table(saved(table, tmp_path)).metrics == table.metrics


def test_arff_escapes_and_spaces_lose_no_row(tmp_path):
    header = "@relation r\n@attribute 'it\\'s loc' numeric\n@attribute name string\n@attribute bug {N,Y}\n@data\n"
    rows = "10,'it\\'s',Y\n20, 'f(a, b)', N\n35,\"o'c \\\"d\\\"\",Y\n7,d,N\n"
    table = read(tmp_path, header + rows)
    assert (table.metrics, table.names.tolist()) == (("it's loc",), ["it's", "f(a, b)", 'o\'c "d"', "d"])
    with pytest.raises(InputError, match="row 10: expected 3 values"):
        read(tmp_path, header + rows + "8,'open,N\n")


def test_a_sheet_of_whole_numbers_or_of_numbers_as_text_is_a_table():
    assert workbooks.has_numbers({at: [workbooks.cell_text(cell)] for at, cell in enumerate(["loc", 10, "20"])})


def test_a_stray_cell_is_passed_over_if_near_and_named_if_far(tmp_path):
    book = openpyxl.Workbook()
    for row in [["name", "loc"], ["a", 1], ["b", 2]]:
        book.active.append(row)
    book.active["CZ900"] = " "
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").values.tolist() == [[1], [2]]
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"stray cell.*row 1,048,576 and column 16,384"):
        read_table(tmp_path / "t.xlsx")


def test_the_extent_of_an_ods_sheet_counts_its_repeats():
    cell, gap = (
        b'<table:table-cell office:value-type="float">',
        b'<table:table-cell table:number-columns-repeated="99"/>',
    )
    rows = b"<table:table-row>" + cell + gap + b'<table:table-row table:number-rows-repeated="500">' + gap
    assert workbooks.ods_extent(b"<table:table>" + rows + b"<table:table-row>" + gap + cell) == (502, 100, 2)


def test_cks_columns_are_told_apart_in_any_order(tmp_path):
    table = read(tmp_path, "file,method,line,lcom,lcom*,loc,modifiers\nA.java,f,9,4,0.5,7,1\nB.java,g,30,2,0.1,8,9\n")
    assert table.metrics == ("lcom", "lcom*", "loc")
    assert read(tmp_path, "LCOM*,loc,LCOM\n0.5,7,4\n").with_metrics_of(table).values.tolist() == [[4, 0.5, 7]]


def test_lizards_export_needs_no_header_and_shows_each_functions_file(tmp_path):
    rows = [
        f'4,2,30,1,4,"{f}@1-4@{n}.c","{n}.c","{f}","{f}( a , b )",1,4\n' for n in (4, 9) for f in ("f", "g", "total")
    ]
    table = read(tmp_path, "".join(rows))
    assert (table.metrics, table.title_of(5)) == (("NLOC", "CCN", "token", "PARAM", "length"), "9.c: total")


def test_understands_packages_are_no_modules(tmp_path):
    table = read(tmp_path, "Kind,Name,CountLineCode\nFile,a.java,10\nPackage,shop,30\nPublic Class,shop.B,20\n")
    assert table.names.tolist() == ["a.java", "shop.B"]


def test_sonarqubes_bugs_are_no_labels_and_a_project_can_be_the_name(tmp_path):
    table = read(tmp_path, "project,ncloc,bugs,code_smells\nshop,,1,5\ntill,0,0,7\n")
    assert (table.names.tolist(), len(table.metrics), len(table.labelled)) == (["shop", "till"], 3, 0)
    np.testing.assert_array_equal(table.sizes, [np.nan, 0])


@pytest.mark.parametrize(
    "document",
    [
        [{"name": "a.py", "lines": 5, "complexity": 2}],
        {"a.py": {"lines": 5, "complexity": 2}, "broken.py": {"error": "invalid syntax"}},
        {"a.py": {"total": {"lines": 5, "complexity": 2}, "functions": {}}},
        {"a.py": [{"type": "function", "name": "f", "lineno": 3, "endline": 7, "complexity": 2}]},
        {
            "components": [
                {
                    "path": "a.py",
                    "measures": [{"metric": "lines", "value": "5"}, {"metric": "complexity", "value": "2"}],
                },
                {"path": "src", "qualifier": "DIR", "measures": [{"metric": "lines", "value": "5"}]},
            ]
        },
    ],
    ids=["list", "radon raw", "radon hal", "radon cc", "sonarqube"],
)
def test_json_exports_are_read(tmp_path, document):
    table = read(tmp_path, json.dumps(document), name="t.json")
    assert (table.names[0][:4], table.metrics, table.values.tolist()) == ("a.py", ("lines", "complexity"), [[5, 2]])


@pytest.mark.parametrize("text", ["", "3", "[]", "{}", "[1]", '{"a": 1}', '{"components": 1}', "[{}]"])
def test_other_json_gets_a_message(tmp_path, text):
    with pytest.raises(InputError, match=r"t\.json"):
        read(tmp_path, text, name="t.json")


def test_a_header_alone_gives_the_names_of_its_metrics(tmp_path):
    (tmp_path / "t.csv").write_text("name,version,loc,tangles,start,bug\n")
    assert metric_names(tmp_path / "t.csv") == ("loc", "tangles")
