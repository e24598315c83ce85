"""The ways in which a cause is seeded. Each is a function, and a row of RECIPES.

A recipe may first rewire the project, so that a literal of its own comes from a file, a variable, a package or shared
state. The rewired project is green, and is the baseline of all its seeds. The recipe then says what goes wrong.
"""

import ast
import json
import posixpath
from collections.abc import Callable
from functools import partial

from benchmarks.why.plans import Change, Plan, Project, UnfitError, function_text
from benchmarks.why.rewrites import Rewrite, first_line, functions_in, insertion, replacing
from benchmarks.why.sites import Site, wrong_literal

PACKAGES = "../site-packages"
CONFIGURATION = "pytest.ini"


def _importing(project: Project, site: Site) -> str:
    return f"import importlib\nmodule = importlib.import_module({project.modules[site.file]!r})\n"


# Edits to product code


def wrong_expression(project: Project) -> Plan:
    site = project.site()
    return Plan("edit", Change([site.rewrite(project.texts, site.wrong)]), site.failing)


def real_bug(project: Project) -> Plan:
    if not project.bugs:
        raise UnfitError
    return Plan("edit", Change([project.bugs.pop()]))


def two_edits(project: Project) -> Plan:
    """Each alone breaks the same test, so both must be undone."""

    def partners(site: Site) -> Callable[[Site], object]:
        return lambda other: other is not site and set(other.failing) & set(site.failing)

    first = project.site(lambda site: any(map(partners(site), project.sites)))
    sites = first, project.site(partners(first))
    return Plan("edit", Change([site.rewrite(project.texts, site.wrong) for site in sites]), first.failing)


def extracted_helper(project: Project) -> Plan:
    """A new module-level name or module holds the wrong value, and the site now uses it."""
    site, name = project.site(lambda site: site.is_literal), project.name()
    change = Change([site.rewrite(project.texts, f"_{name.upper()}")])
    if "." in project.modules[site.file] and project.chance.random() < 0.5:
        change.files[f"{posixpath.dirname(site.file)}/_{name}.py"] = f"{name.upper()} = {site.wrong}\n"
        change.rewrites.append(project.header(site.file, f"from ._{name} import {name.upper()} as _{name.upper()}"))
    else:
        change.rewrites.append(project.header(site.file, f"_{name.upper()} = {site.wrong}"))
    return Plan("edit", change, site.failing)


def half_renamed(project: Project) -> Plan:
    """A function gets a new name, and its callers keep the old one. That often breaks collection."""
    site = project.site()
    function = next(f for f in functions_in(project.texts[site.file]) if f.lineno <= site.node.lineno <= f.end_lineno)
    line = project.texts[site.file].splitlines(keepends=True)[function.lineno - 1]
    renamed = line.replace(f"def {function.name}", f"def {function.name.strip('_')}_{project.name().split('_')[1]}")
    return Plan("edit", Change([Rewrite(site.file, function.lineno, function.lineno, renamed)]))


def deleted_statement(project: Project) -> Plan:
    options = [
        Rewrite(site.file, node.lineno, node.end_lineno, "")
        for site in project.sites
        for function in functions_in(project.texts[site.file])
        for node in function.body[:-1]
        if isinstance(node, ast.If | ast.AugAssign | ast.Expr) and node.lineno <= site.node.lineno <= node.end_lineno
    ]
    if not options:
        raise UnfitError
    return Plan("edit", Change([project.chance.choice(options)]))


# Edits to tests, fixtures and configuration


def wrong_expectation(project: Project) -> Plan:
    options = []
    for file, text in project.texts.items():
        tests = [] if file in project.modules else [f for f in functions_in(text) if f.name.startswith("test")]
        for statement in (statement for test in tests for statement in test.body):
            expected = None
            if isinstance(statement, ast.Assert) and isinstance(statement.test, ast.Compare):
                expected = statement.test.comparators[0] if isinstance(statement.test.ops[0], ast.Eq) else None
            elif isinstance(statement, ast.Expr) and ast.unparse(statement).startswith("self.assertEqual("):
                expected = statement.value.args[-1]
            is_short = isinstance(expected, ast.Constant) and expected.lineno == expected.end_lineno
            if is_short and (wrong := wrong_literal(expected.value)):
                options.append((file, text, expected, wrong))
    if not options:
        raise UnfitError
    return Plan("test", Change([replacing(*project.chance.choice(options))]))


def new_fixture(project: Project) -> Plan:
    """An automatic fixture is added, in a new or an existing conftest file, and patches what the site reads."""
    name = f"_{project.name().upper()}"
    site = project.rewire(name, lambda site: f"{name} = {site.right}")
    body = _importing(project, site) + f"monkeypatch.setattr(module, {name!r}, {site.wrong})"
    fixture = function_text(project.name(), body).replace("():", "(monkeypatch):", 1)
    file = posixpath.join(posixpath.dirname(site.failing[0].partition("::")[0]), "conftest.py")
    end = project.texts.get(file, "").count("\n") + 1
    added = insertion(file, end, f"\nimport pytest\n\n\n@pytest.fixture(autouse=True)\n{fixture}")
    return Plan("test", Change([added]), site.failing)


def stricter_configuration(project: Project) -> Plan:
    name = f"_{project.name()}"
    message = f"{name[1:].replace('_', ' ')} will be removed"

    def header(site: Site) -> str:
        body = f"import warnings\nwarnings.warn({message!r}, PendingDeprecationWarning)\nreturn {site.right}"
        return function_text(name, body)

    site = project.rewire(f"{name}()", header)
    return Plan("test", Change([insertion(CONFIGURATION, 2, f"filterwarnings =\n    error:{message}\n")]), site.failing)


# Data, packages and variables


def _reader(project: Project, name: str, body: Callable[[Site], str]) -> Site:
    """Rewire a site to a value that is read on every call, once and cached, or at import."""
    when = project.chance.choice(["call", "call", "cached", "import"])

    def header(site: Site) -> str:
        function = function_text(f"_{name}", body(site))
        if when == "cached":
            return f"import functools as _functools\n\n\n@_functools.cache\n{function}"
        return f"{function}_{name.upper()} = _{name}()" if when == "import" else function

    return project.rewire(f"_{name.upper()}" if when == "import" else f"_{name}()", header)


def data_file(project: Project, how: str) -> Plan:
    name, key = project.name(), project.name()
    suffix, load, layout = project.chance.choice(
        [
            ("json", f"json.loads(path.read_text())[{key!r}]", '{{\n  "version": 1,\n  "{key}": {value}\n}}\n'),
            ("toml", f"tomllib.loads(path.read_text())['tool'][{key!r}]", "[tool]\nstrict = true\n{key} = {value}\n"),
            ("txt", "json.loads(path.read_text().splitlines()[1])", "# {key}\n{value}\n"),
        ]
    )
    find = f"import json, pathlib, tomllib\npath = pathlib.Path(__file__).with_name('{name}.{suffix}')\n"

    def body(site: Site) -> str:
        fallback = {"changed": "", "added": site.right, "deleted": site.wrong}[how]
        return f"{find}return {load} if path.exists() else {fallback}" if fallback else f"{find}return {load}"

    site = _reader(project, name, body)
    file = posixpath.join(posixpath.dirname(site.file), f"{name}.{suffix}")
    right, wrong = (layout.format(key=key, value=json.dumps(ast.literal_eval(v))) for v in (site.right, site.wrong))
    if how != "added":
        project.baseline.files[file] = right
    return Plan("data", Change(files={file: None if how == "deleted" else wrong}), site.failing)


def package_files(name: str, version: str, source: str) -> dict[str, str | None]:
    """An installed distribution."""
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}/__init__.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name.replace('_', '-')}\nVersion: {version}\n",
        f"{info}/RECORD": f"{name}/__init__.py,,\n{info}/METADATA,,\n{info}/RECORD,,\n",
    }
    return {f"{PACKAGES}/{file}": text for file, text in files.items()}


def upgraded(name: str, old: str, new: str, source: str) -> dict[str, str | None]:
    return dict.fromkeys(package_files(name, old, "")) | package_files(name, new, source)


def upgrade(project: Project) -> Plan:
    package, function = project.name(), project.name()
    site = project.rewire(f"_{package}.{function}()", lambda site: f"import {package} as _{package}")
    major = project.chance.randrange(9)
    old, new = f"{major}.4.1", project.chance.choice([f"{major}.5.0", f"{major + 1}.0.0", f"{major}.3.7"])
    project.baseline.files |= package_files(package, old, function_text(function, f"return {site.right}"))
    other_result, other_name = (
        function_text(function, f"return {site.wrong}"),
        function_text(f"get_{function}", f"return {site.right}"),
    )
    files = upgraded(package, old, new, project.chance.choice([other_result, other_name]))
    return Plan("dependency", Change(files=files), site.failing, ["green"])


def variable(project: Project) -> Plan:
    name, how = project.name(), project.chance.choice(["set", "changed", "unset"])
    read = project.chance.choice(["os.environ.get({!r}, {!r})", "os.getenv({!r}, {!r})"])

    def body(site: Site) -> str:
        default = site.wrong if how == "unset" else site.right
        return f"import ast, os\nreturn ast.literal_eval({read.format(name.upper(), default)})"

    site = _reader(project, name, body)
    if how != "set":
        project.baseline.variables[name.upper()] = site.right
    change = Change(variables={name.upper(): None if how == "unset" else site.wrong})
    return Plan("environment", change, site.failing, ["green"])


# Order


def polluters(project: Project, count: int) -> Plan:
    """Tests leave state behind: new ones among the project's own, or old ones that now run first."""
    name, keys = f"_{project.name()}", [project.name() for _ in range(count)]
    definition, is_polluted, pollute = project.chance.choice(
        [
            (f"{name} = {{}}", f"{name}.get({{key!r}})", f"module.{name}[{{key!r}}] = True"),
            (f"{name} = []", f"{{key!r}} in {name}", f"module.{name}.append({{key!r}})"),
            (f"class {name}:\n    pass", f"hasattr({name}, {{key!r}})", f"module.{name}.{{key}} = 1"),
            ("import os as _os", "{key!r} in _os.environ", "module._os.environ[{key!r}] = '1'"),
            (
                "import logging as _logging",
                "_logging.getLogger({key!r}).level",
                "module._logging.getLogger({key!r}).setLevel(10)",
            ),
        ]
    )
    condition, getter = " and ".join(is_polluted.format(key=key) for key in keys), f"_{project.name()}"
    site = project.rewire(
        f"{getter}()",
        lambda site: (
            f"{definition}\n\n\n" + function_text(getter, f"return {site.wrong} if {condition} else {site.right}")
        ),
    )
    bodies = [_importing(project, site) + pollute.format(key=key) + "\nassert module" for key in keys]
    if project.chance.random() < 0.5:
        tests = [project.extra_test(body) for body in bodies]
        return Plan("order", Change(), site.failing, first=[test.partition("::")[0] for test in tests], after=tests)
    file, _, rest = site.failing[0].partition("::")
    definitions = [node for node in ast.parse(project.texts.get(file, "")).body if hasattr(node, "decorator_list")]
    names = [node.name for node in definitions]
    if (victim := rest.partition("::")[0].partition("[")[0]) not in names:
        raise UnfitError
    plan = Plan("order", Change(), site.failing, after=[])
    for body in bodies:
        test, before = f"test_{project.name()}", project.chance.choice(definitions[: names.index(victim) + 1])
        plan.change.rewrites.append(insertion(file, first_line(before), function_text(test, body)))
        plan.after = [*plan.after, f"{file}::{test}"]
    return plan


def needed_test(project: Project) -> Plan:
    """A test needs what another registers, and that other now runs later, or not at all."""
    site, table, key = project.site(), f"_{project.name()}", project.name()
    project.baseline.rewrites.append(project.header(site.file, f"{table} = {{}}"))
    setter = project.extra_test(_importing(project, site) + f"assert module.{table}.setdefault({key!r}, 3) == 3")
    check = project.chance.choice([f"module.{table}[{key!r}] == 3", f"len(module.{table}) == 1"])
    victim = project.extra_test(_importing(project, site) + f"assert {check}")
    if project.chance.random() < 0.3:
        return Plan("order", Change(), [victim], ["green"], dropped=[setter.partition("::")[0]], after=[setter])
    return Plan("order", Change(), [victim], first=[victim.partition("::")[0]], after=[setter])


# Chance, and old bugs


def flaky(project: Project, passes_one_in: int) -> Plan:
    site, name = project.site(), f"_{project.name()}"
    module, draw = project.chance.choice(
        [
            ("random", "{}.randrange({})"),
            ("secrets", "{}.randbelow({})"),
            ("uuid", "{}.uuid4().int % {}"),
            ("time", "{}.time_ns() // 1000 % {}"),
        ]
    )
    draw, header = draw.format(f"_{module}", passes_one_in), f"import {module} as _{module}"
    if not site.is_called_once:  # drawn on every call, it would pass far less often
        header, draw = f"{header}\n{name} = {draw}", name
    rewritten = site.rewrite(project.texts, f"({site.wrong} if {draw} else {site.right})")
    change = Change([rewritten, project.header(site.file, header)])
    if project.chance.random() < 0.4:
        return Plan("flaky", change, site.failing)
    return Plan("flaky", change, site.failing, ["uncommitted"], committed=change)


def old_bug(project: Project) -> Plan:
    plan = real_bug(project) if project.bugs and project.chance.random() < 0.6 else wrong_expression(project)
    return Plan("code", plan.change, plan.victims, ["uncommitted", "since"], committed=plan.change)


def new_test_of_old_bug(project: Project) -> Plan:
    def definitions(site: Site) -> list[Rewrite]:
        """The deletion of each of the site's failing tests; none unless all can be deleted."""
        names = {(test.partition("::")[0], test.partition("[")[0].rpartition("::")[2]) for test in site.failing}
        found = [
            Rewrite(file, first_line(function), function.end_lineno, " " * function.col_offset + "pass\n")
            for file, name in sorted(names)
            for function in functions_in(project.texts.get(file, ""))
            if function.name == name
        ]
        return found if len(found) == len(names) else []

    site = project.site(lambda site: len(site.failing) <= 4 and definitions(site))
    bug = site.rewrite(project.texts, site.wrong)
    return Plan("code", Change([bug]), site.failing, ["uncommitted", "since"], Change([bug, *definitions(site)]))


# Those that rewire come first, so that the others choose among the sites that are left.
RECIPES: dict[str, Callable[[Project], Plan]] = {
    "data changed": partial(data_file, how="changed"),
    "package upgraded": upgrade,
    "variable": variable,
    "one polluter": partial(polluters, count=1),
    "two polluters": partial(polluters, count=2),
    "new fixture": new_fixture,
    "data added": partial(data_file, how="added"),
    "data deleted": partial(data_file, how="deleted"),
    "another package upgraded": upgrade,
    "another variable": variable,
    "stricter configuration": stricter_configuration,
    "needed test": needed_test,
    "wrong expectation": wrong_expectation,
    "wrong expression": wrong_expression,
    "real bug": real_bug,
    "two edits": two_edits,
    "extracted helper": extracted_helper,
    "half renamed": half_renamed,
    "deleted statement": deleted_statement,
    "passes 1 in 2": partial(flaky, passes_one_in=2),
    "passes 1 in 4": partial(flaky, passes_one_in=4),
    "passes 1 in 8": partial(flaky, passes_one_in=8),
    "old bug": old_bug,
    "new test of old bug": new_test_of_old_bug,
}
