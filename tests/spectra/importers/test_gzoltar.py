import math

import pytest

import sbfl_fed
from sbfl_fed.spectra.importers import loaded

CURRENT = {
    "spectra.csv": "name\norg.shop$Cart#Cart():3\norg.shop$Cart#add(int,int):8\n"
    "org.shop$Cart$Line#total():5\n$Main#go():2\n",
    "matrix.txt": "1 1 0 0 -\n1 0 0 1 +\n1 1 1 0 -\n",
    "tests.csv": "name,outcome,runtime,stacktrace\n"
    "org.shop.CartTest#add[1,2],FAIL,10,java.lang.AssertionError: 3, not 4 at org.junit.Assert.fail(Assert.java:1)\n"
    "org.shop.CartTest#empty,PASS,10,\n"
    "org.shop.CartTest#total,FAIL,10,\n",
}
OLDER = {
    "spectra": "org.shop.Cart#3,0.8\norg.shop.Cart#8,1.0\norg.shop.Cart$Line#5,0.7\nMain#2,0.0\n",
    "matrix": CURRENT["matrix.txt"],
    "tests": "org.shop.CartTest\n",
}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return folder


def scores(path, **options):
    ranking = sbfl_fed.rank(sbfl_fed.load(path), "ochiai", **options)
    return [(*suspect.place[:2], pytest.approx(suspect.score)) for suspect in ranking.suspects]


@pytest.mark.parametrize("files", [CURRENT, OLDER])
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"), str.rstrip])
def test_both_layouts_give_ochiai_however_they_were_saved(tmp_path, files, save):
    write(tmp_path / "sfl" / "txt", {name: save(text) for name, text in files.items()})
    file = "org/shop/Cart.java"
    assert scores(tmp_path) == [(file, 8, 1), (file, 3, math.sqrt(2 / 3)), (file, 5, math.sqrt(1 / 2))]


def test_tests_keep_their_names_and_messages(tmp_path):
    ranking = sbfl_fed.rank(sbfl_fed.load(write(tmp_path, CURRENT) / "matrix.txt"))
    assert ranking.tests[0][:3] == ("org.shop.CartTest#add[1,2]", True, "java.lang.AssertionError: 3, not 4")
    assert {region.function for region in ranking.suspects.functions()} >= {"Cart.add(int,int)", "Cart.Line.total()"}


def test_one_failure_can_be_ranked_alone(tmp_path):
    assert [line for _, line, _ in scores(write(tmp_path, CURRENT), tests=["add"])] == [8, 3]


def test_java_source_is_shown_where_it_is_found(tmp_path):
    write(tmp_path / "src/main/java/org/shop", {"Cart.java": "\n" * 7 + "return a - b;\n"})
    text = sbfl_fed.render(sbfl_fed.rank(sbfl_fed.load(write(tmp_path / "out", CURRENT), root=tmp_path), "ochiai"))
    assert "src/main/java/org/shop/Cart.java:8" in text
    assert "return a - b;" in text


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("matrix.txt", "1 1 0 0 -\n1 0", "line 2 does not end in"),
        ("matrix.txt", "1 1 0 0 -\n", "lists 3 tests, but .* has 1 rows"),
        ("matrix.txt", "1 1 0 -\n", "has 3 columns, but .* lists 4"),
        ("matrix.txt", "1 x 0 0 -\n", "other than 0 and 1"),
        ("matrix.txt", "", "is empty"),
        ("matrix.txt", "1 1 0 0 +\n" * 3, "line 2 says FAIL"),
        ("spectra.csv", CURRENT["spectra.csv"][:-6], "line 5: .* does not name a line"),
        ("tests.csv", "name,outcome\n", "lists 0 tests"),
        ("tests.csv", "name,outcome\nCartTest#add,FA", "line 2: .* is not a name and then PASS or FAIL"),
    ],
)
def test_damage_is_refused_with_the_file_and_the_cause(tmp_path, name, text, cause):
    with pytest.raises(sbfl_fed.InputError, match=cause) as error:
        sbfl_fed.load(write(tmp_path, CURRENT | {name: text}))
    assert name in str(error.value)


def test_an_oversized_matrix_is_refused_before_it_is_read(tmp_path):
    with (write(tmp_path, CURRENT) / "matrix.txt").open("ab") as file:
        file.truncate(loaded.MAX_FILE_BYTES + 1)
    with pytest.raises(sbfl_fed.InputError, match=r"matrix\.txt is too large"):
        sbfl_fed.load(tmp_path)
    (tmp_path / "matrix.txt").unlink()
    with pytest.raises(sbfl_fed.InputError, match=r"matrix\.txt is missing"):
        sbfl_fed.load(tmp_path)
