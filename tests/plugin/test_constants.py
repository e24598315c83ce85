"""Which tests are credited with constants, tables and class attributes, all of which are set at import."""

import pytest

BASE = """
class Parser:
    RESERVED = {"select"}  # base table
    quote = "'"  # base quote
    def is_alias(self, word):
        return word not in self.RESERVED
    def quoted(self, word):
        return type(self).quote + word
"""
DIALECTS = {
    "sql/__init__.py": "from sql.base import Parser",
    "sql/base.py": BASE,
    "sql/bigquery.py": """
        from . import base
        class BigQueryParser(base.Parser):
            RESERVED = {*base.Parser.RESERVED, "left"}  # bigquery table
            quote: str = "`"  # bigquery quote
        """,
    "sql/mysql.py": """
        from sql import Parser as Base
        class Middle(Base): ...
        class MySQLParser(
            Middle,
        ):
            RESERVED = {"div"}  # mysql table
            quote = '"'  # mysql quote
        """,
    "sql/other.py": """
        class Seats:
            RESERVED = {1}  # unrelated
        """,
    "sql/registry.py": """
        from sql import Parser, other
        from sql.bigquery import BigQueryParser
        from sql.mysql import MySQLParser
        PARSERS = {"bigquery": BigQueryParser, "mysql": MySQLParser, "default": MySQLParser}
        def get(name):
            return PARSERS.get(name, Parser)()
        def quote_of(parser):
            return parser.quote
        """,
}
TABLES = ("base table", "bigquery table", "mysql table", "unrelated")
QUOTES = ("bigquery quote", "mysql quote")


def run_dialects(project, tests):
    imports = "import pytest\nfrom sql import Parser, bigquery\nfrom sql.registry import get, quote_of\n"
    return project.write({**DIALECTS, "test_sql.py": imports + "\n".join(tests)}).run()


def test_an_override_counts_for_the_tests_of_its_class_and_not_for_its_siblings(project):
    tests = [
        "def test_full(): assert not get('bigquery').is_alias('full')",
        "def test_left(): assert not bigquery.BigQueryParser().is_alias('left')",
        "def test_base(): assert Parser().is_alias('x')",
        "@pytest.mark.parametrize('name', ['my' + 'sql'])",
        "def test_div(name): assert not get(name).is_alias('div')",
    ]
    run = run_dialects(project, tests)
    assert [run.counts(marker) for marker in TABLES] == [(1, 3), (1, 1), None, None]
    assert [run.counts(marker) for marker in QUOTES] == [None, None]


@pytest.mark.parametrize("read", ["get('mysql').quoted('')", "quote_of(get('mysql'))"])
def test_an_override_in_lower_case_is_found_through_aliases_and_middle_classes(project, read):
    run = run_dialects(project, [f"def test_quote(): assert {read} == '`'"])
    assert [run.counts(marker) for marker in QUOTES] == [None, (1, 0)]


def test_every_override_is_a_suspect_when_nothing_tells_the_class(project):
    run = run_dialects(project, ["def test_full():", "  found = get('default').is_alias('full')", "  assert not found"])
    assert [run.counts(marker) for marker in TABLES] == [(1, 0), (1, 0), (1, 0), None]


def test_no_override_is_a_suspect_when_the_base_class_was_used(project):
    run = run_dialects(project, ["def test_from(): assert not Parser().is_alias('from')"])
    assert [run.counts(marker) for marker in TABLES] == [(1, 0), None, None, None]


def test_mixins_nested_classes_and_tables_filled_from_other_files(project):
    files = {
        "base.py": BASE + "RATES = {}  # rates\ndef rate(key): return RATES[key]\n",
        "dialects.py": """
            import base
            from base import RATES
            class Backticks:
                quote = "`"  # mixin
            class Hive:
                class Parser(Backticks, base.Parser):
                    RESERVED = {"a"}  # nested
            class Presto:
                class Parser(base.Parser):
                    RESERVED = {"b"}  # sibling
            class Late(base.Parser): ...
            Late.RESERVED = {"c"}  # assigned
            RATES["eur"] = 2  # filled
            """,
        "test_it.py": """
            import base, dialects
            def test_nested(): assert dialects.Hive.Parser().is_alias("a")
            def test_mixin(): assert dialects.Hive.Parser().quoted("") == "'"
            def test_assigned(): assert dialects.Late().is_alias("c")
            def test_filled(): assert base.rate("eur") == 3
            """,
    }
    run = project.write(files).run()
    assert [run.counts(marker) for marker in ("nested", "mixin", "assigned", "filled")] == [(1, 0)] * 4
    assert run.counts("sibling") is None


def test_a_test_reads_only_what_it_got_as_far_as(project):
    settings = "".join(f"{name.upper()} = 1  # {name}\n" for name in ("setup", "early", "loop", "late", "remark"))
    tests = """
    import pytest
    from settings import *
    @pytest.fixture
    def database():
        raise RuntimeError("not configured")
    def test_never_starts(database):
        assert SETUP == EARLY
    def test_stops():
        total = EARLY  # unlike REMARK
        for _ in range(2):
            assert total == 1
            total += LOOP
        assert LATE
    """
    run = project.write({"settings.py": settings, "test_it.py": tests}).run()
    assert run.spectrum == {project.place("early"): (1, 0), project.place("loop"): (1, 0)}


def test_a_name_that_is_set_and_read_everywhere_is_not_followed(project):
    source = "x = 0\n" + "x += 1\n" * 1000 + "def total():\n    y = 0\n" + "    y += x\n" * 250 + "    return y\n"
    run = project.write({"sums.py": source, "test_it.py": "import sums\ndef test_it(): assert not sums.total()"}).run()
    assert {row["function"] for row in run.statements} == {"total"}
