from importlib.metadata import version


def test_version(fedrak):
    assert fedrak("--version").stdout == f"fedrak {version('fedrak')}\n"


def test_a_command_whose_extra_is_missing_prints_how_to_add_it(fedrak, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['polars'] = None")
    (tmp_path / "table.csv").write_text("name,loc\na,1\n")
    done = fedrak("predict", "table.csv", env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 1 and 'pip install "fedrak[learn]' in done.stderr and "Traceback" not in done.stderr
