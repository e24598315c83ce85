"""Lines run in child processes."""

import multiprocessing
import sys

import pytest

from sbfl_fed.runs.archive import load_run

TOOL = """
import sys, time
SCALE = len("imported")
print(end="")  # import
def work(n):
    if n < 0:
        return 0  # bug
    return n  # fine
def serve():
    print("ready", flush=True); time.sleep(60)  # serving
if __name__ == "__main__":
    print(work(int(sys.argv[1])))  # main
"""


def test_subprocesses_count_for_the_test_that_started_them(recorded):
    tests = """
    import asyncio, subprocess, sys
    def output(*arguments, **options):
        return subprocess.check_output([sys.executable, *arguments], text=True, **options).strip()
    def test_script(): assert output("tool.py", "-1") == "-1"
    def test_module(): assert output("-m", "tool", "-2") == "-2"
    def test_own_environment():
        import os
        env = {"PYTHONPATH": ".", "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
        assert output("-c", "import tool; print(tool.work(-3))", env=env) == "-3"
    def test_shell(): assert subprocess.check_output(f'"{sys.executable}" tool.py -4', shell=True) == b"-4"
    def test_grandchild():
        assert output("-c", "import subprocess, sys; subprocess.run([sys.executable, 'tool.py', '-5'])") == "-5"
    def test_asyncio():
        async def run():
            await (await asyncio.create_subprocess_exec(sys.executable, "tool.py", "1")).wait()
        asyncio.run(run())
    """
    run = recorded.write({"tool.py": TOOL, "test_tool.py": tests}).guest()
    assert [run.counts(marker) for marker in ("bug", "main", "import")] == [(5, 0), (4, 1), (4, 1)]


# Importing joblib adds methods that the tests' own projects do not have.
START_METHODS = [method for method in multiprocessing.get_all_start_methods() if not method.startswith("loky")]


@pytest.mark.parametrize("method", START_METHODS)
def test_multiprocessing_counts_for_the_test_that_started_it(recorded, method):
    tests = f"""
    import multiprocessing, pytest, tool
    @pytest.mark.parametrize("n", [1, -1, 2, -2])
    def test_pool(n):
        with multiprocessing.get_context("{method}").Pool(1) as pool:
            assert pool.apply(tool.work, [n]) == n
    """
    run = recorded.write({"tool.py": TOOL, "test_tool.py": tests}).guest()
    assert sorted(run.spectrum.values()) == [(2, 0), (2, 2)]
    assert run.first == recorded.place("bug")


def test_a_killed_server_counts_for_every_user_of_its_fixture(recorded):
    tests = """
    import pytest, subprocess, sys
    @pytest.fixture(scope="module")
    def server():
        with subprocess.Popen([sys.executable, "-c", "import tool; tool.serve()"], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            yield
            process.kill()
    def test_first(server): pass
    def test_second(server): assert False
    def test_other(): pass
    """
    assert recorded.write({"tool.py": TOOL, "test_tool.py": tests}).guest().counts("serving") == (1, 1)


def test_a_child_that_runs_project_code_while_shutting_down_stays_quiet(project):
    script = "import sys\nclass Late:\n    def __del__(self):\n        pass\nsys.late = __builtins__.late = Late()"
    tests = """
    import subprocess, sys
    def test_quiet(): assert subprocess.run([sys.executable, "late.py"], capture_output=True).stderr == b""
    """
    assert project.write({"late.py": script, "test_late.py": tests}).guest().code == 0


def test_children_see_the_environment_and_modules_that_they_would_have(project, tmp_path):
    show = """
    import os, sys
    print(sorted(os.environ), os.environ["PYTHONPATH"], sys.path, sorted(sys.modules), sys.marked)
    """
    tests = """
    import os, subprocess, sys
    def test_show():
        print("SEEN", subprocess.check_output([sys.executable, "show.py"]), sorted(os.environ))
        print("SEEN", subprocess.check_output([sys.executable, "-I", "-c", "import os; print(sorted(os.environ))"]))
    """
    project.write({"show.py": show, "test_show.py": tests, "site/sitecustomize.py": "import sys; sys.marked = 1"})
    (temporary := tmp_path / "temporary").mkdir()
    env = {"PYTHONPATH": str(project.root / "site"), "TMPDIR": str(temporary)}
    alone, ranked = (
        [line.partition("SEEN")[2].split() for line in run("-s", env=env).out.splitlines() if "SEEN" in line]
        for run in (project.plain, project.run)
    )
    assert len(alone) == 2 and ranked == alone
    assert list(temporary.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a #! line")
def test_console_scripts_are_followed_and_other_programs_are_left_alone(project):
    tests = """
    import subprocess
    def test_script(): assert subprocess.check_output(["./bin/tool"]) == b"-1"
    def test_env(): assert b"FEDRAK" not in subprocess.check_output(["env"])
    """
    script = f"#!{sys.executable}\nimport sys; sys.path.append('.')\nimport tool; tool.work(-1)"
    project.write({"tool.py": TOOL, "test_tool.py": tests, "bin/tool": script})
    (project.root / "bin/tool").chmod(0o755)
    run = project.guest()
    assert (run.tests, run.counts("bug")) == ((1, 1, 0), (1, 0))


def test_a_pool_that_outlives_a_test_counts_for_each_test_that_uses_it(project):
    tests = """
    import multiprocessing, pytest, tool
    from joblib import Parallel, delayed
    pools = []
    @pytest.mark.parametrize("n", [1, -1, 2, -2])
    def test_pool(n):
        pools[:] = pools or [multiprocessing.Pool(1)]
        assert pools[0].apply(tool.work, [n]) == n
    @pytest.mark.parametrize("n", [1, -1, -2])
    def test_joblib(n):
        assert Parallel(n_jobs=2)([delayed(tool.by_value(n))()]) == [n]
    """
    by_value = "def by_value(n):\n    def job():\n        return work(n)  # closure\n    return job\n"
    run = project.write({"tool.py": TOOL + by_value, "test_tool.py": tests}).guest()
    assert (run.counts("bug"), run.counts("closure")) == ((4, 0), (2, 1))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_shell_commands_are_followed_or_said_not_to_be(project):
    tests = """
    import os, subprocess, sys
    def output(command, **options):
        return subprocess.check_output(command, shell=isinstance(command, str), text=True, **options).strip()
    def test_pipeline(): assert output(f"cd . && echo | {sys.executable} tool.py -1 2>&1 | cat") == "-1"
    def test_system(): assert os.system(f"{sys.executable} tool.py -1") == 1
    def test_script(): assert output(["sh", "run.sh"]) == "-1"
    def test_isolated(): assert output([sys.executable, "-Es", "tool.py", "-1"]) == "-1"
    def test_no_python(): assert output("echo python $PYTHONPATH", env={}) == "python"
    def test_shows_environment(): assert "fedrak" not in output(f"{sys.executable} -V; env", env={})
    def test_empty_path():
        show = "import os, sys; print(repr(os.environ['PYTHONPATH']), len(sys.path))"
        with_empty = output([sys.executable, "-c", show], env={"PYTHONPATH": ""})
        assert with_empty == output([sys.executable, "-Ec", show], env={"PYTHONPATH": ""})
    """
    script = f'set -e\nexec {sys.executable} tool.py -1 "$@"\n'
    run = project.write({"tool.py": TOOL, "test_tool.py": tests, "run.sh": script}).guest()
    assert (run.summary, run.counts("bug")) == ("4 failed, 3 passed", (3, 0))
    saved = load_run(project.root / ".fedrak/last-run.zip")
    assert {result.id.partition("::")[2]: result.unrecorded for result in saved.failing if result.unrecorded} == {
        "test_isolated": "started Python with -I, -E or -S, which cannot be recorded"
    }


def test_a_main_script_ends_as_it_would_have_and_runs_without_a_tracer(project):
    script = """
    import atexit, sys
    atexit.register(print, "bye", __name__, sys.gettrace())
    def end(how):
        exec(how)  # end
    end(sys.argv[1])
    """
    tests = """
    import subprocess, sys
    def test_endings():
        for how in "pass", "sys.exit(3)", "1 / 0", "raise KeyboardInterrupt":
            done = subprocess.run([sys.executable, "main.py", how], capture_output=True)
            print("SEEN", done.returncode, done.stdout, done.stderr)
        assert False
    """
    project.write({"main.py": script, "test_main.py": tests})
    alone, ranked = project.plain("-s", "--tb=no"), project.run("-s", "--tb=no")
    seen = [[line for line in run.out.splitlines() if "SEEN" in line and "│" not in line] for run in (alone, ranked)]
    assert len(seen[0]) == 4 and seen[0] == seen[1]
    assert ranked.counts("end") == (1, 0)
