"""What real git repositories say about their files, in every state in which they are found."""

import json
import random
import subprocess

import pytest

from projects import Project
from sbfl_fed.project.checkout import Checkout
from sbfl_fed.project.ci import bases_in_ci
from sbfl_fed.project.git import GitError
from sbfl_fed.project.ignore_rules import IgnoreRules
from sbfl_fed.project.packages import is_lock_file, locked_versions


def old_texts(root, ref="HEAD", names=()):
    checkout = Checkout(root, names)
    changed = checkout.changed_since(checkout.commits_at(ref))
    contents = checkout.read(filter(None, changed.values()))
    return {name: blob and contents[blob] for name, blob in changed.items()}


@pytest.fixture
def repository(project):
    project.write({"a.py": "a = 1\n", "b é.py": "b = 1\n", "data/c.json": "1", ".gitignore": "local*\n"}).commit()
    return project


def test_committed_staged_and_untracked_changes_are_found_and_undone_ones_are_not(repository):
    repository.write({"a.py": "a = 2\n", "data/c.json": "2"}).commit()
    repository.write({"a.py": "a = 1\n", "new/d.py": "", "new/local.py": "", "new/__pycache__/d.pyc": ""})
    repository.git("rm", "-q", "b é.py")
    assert old_texts(repository.root, "HEAD~1") == {"b é.py": b"b = 1\n", "data/c.json": b"1", "new/d.py": None}


def test_names_start_at_a_root_below_the_top(repository):
    repository.write({"a.py": "a = 2\n", "data/c.json": "2", "other/e.py": ""})
    assert old_texts(repository.root / "data") == {"c.json": b"1", "../a.py": b"a = 1\n"}


@pytest.mark.parametrize(
    "name", ["GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_LITERAL_PATHSPECS"]
)
def test_the_variables_of_a_hook_change_nothing(repository, monkeypatch, name):
    repository.write({"data/c.json": "2"})
    monkeypatch.setenv(name, "1")
    assert old_texts(repository.root / "data") == {"c.json": b"1"}


def test_a_work_tree_whose_repository_only_variables_name_is_read(repository, monkeypatch, tmp_path):
    (repository.root / ".git").rename(tmp_path / "elsewhere.git")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere.git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(repository.root))
    assert old_texts(repository.write({"a.py": ""}).root) == {"a.py": b"a = 1\n"}


def test_a_submodule_is_compared_with_the_commit_that_the_project_held(repository, tmp_path):
    Project(tmp_path / "lib").write({"m.py": "m = 1\n", ".gitignore": "key.py"}).commit()
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tmp_path / "lib"), "lib")
    repository.commit()
    Project(repository.root / "lib").write({"m.py": "m = 2\n", "key.py": ""}).commit()
    assert old_texts(repository.root, names=["lib/m.py"]) == {"lib/m.py": b"m = 1\n"}
    assert Checkout(repository.root, ["lib/key.py"]).ignores("lib/key.py")


def test_a_partial_clone_gives_the_names_and_says_why_not_the_text(repository, tmp_path):
    repository.write({"a.py": "a = 2\n"}).commit()
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.git("clone", "-q", "--filter=blob:none", repository.root.as_uri(), "../clone")
    checkout = Checkout(tmp_path / "clone", ())
    changed = checkout.changed_since(checkout.commits_at("HEAD~1"))
    assert (list(changed), checkout.read(changed.values())) == (["a.py"], {})
    assert "partial clone" in checkout.problems[0]


def test_another_users_checkout_gives_the_remedy_and_keeps_its_secrets(repository, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(repository.root / "none"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    checkout = Checkout(repository.root / "data", ())
    with pytest.raises(GitError, match=r"safe\.directory .*project`"):
        checkout.commits_at("HEAD")
    assert checkout.ignores("local_settings.py") and not checkout.ignores("c.json")


def test_a_project_in_an_ignored_folder_of_another_is_not_all_secret(repository):
    repository.write({"local/app/a.py": "", "local/app/key.py": "", "local/app/.gitignore": "key.py"})
    checkout = Checkout(repository.root / "local/app", ["a.py"])
    assert (checkout.heads, checkout.ignores("a.py"), checkout.ignores("key.py")) == ({}, False, True)


def test_ignore_files_are_read_as_git_reads_them(project):
    names = [f"{folder}{file}" for folder in ("", "a/", "a/b/", "b/", "b/a/") for file in ("x.py", "y.txt", "#z")]
    rules = ["x.py", "/x.py", "*.txt", "a/", "/a", "b/x.py", "**/b", "a/**", "a/**/x.py", "[xy].*", "[!x].*", "?.py"]
    rules += ["\\#z", "#z", "*", "*/", "a/*", "**/a/y.txt", "x.py  "]
    project.write(dict.fromkeys(names, "")).git("init", "-q")
    chance = random.Random(0)
    for _ in range(40):
        for file in (".gitignore", "a/.gitignore"):
            project.write({file: "\n".join(chance.choice(["", "", "!"]) + rule for rule in chance.sample(rules, 3))})
        asked = subprocess.run(["git", "check-ignore", *names], cwd=project.root, capture_output=True, check=False)
        assert list(filter(IgnoreRules(project.root, ".").match, names)) == asked.stdout.decode().split()


ZEROS, MAIN = "0" * 40, {"repository": {"default_branch": "main"}}


@pytest.mark.parametrize(
    ("event", "variables", "refs"),
    [
        ({"before": "abc", **MAIN}, {}, ["origin/main", "abc", "HEAD~1"]),
        ({"before": ZEROS, **MAIN}, {}, ["origin/main", "HEAD~1"]),
        ({"schedule": "0 0 * * *"}, {}, ["HEAD~1"]),
        ({"merge_group": {"base_sha": "abc"}, **MAIN}, {}, ["abc"]),
        (
            {"before": "old", "pull_request": {"base": {"ref": "next", "sha": "abc"}}},
            {"GITHUB_BASE_REF": "next", "GITHUB_REF": "refs/pull/1/merge"},
            ["origin/next", "abc", "HEAD~1"],
        ),
        (None, {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "abc", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}, ["abc"]),
        (None, {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "old", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "abc"}, ["abc"]),
        (None, {"CI_COMMIT_BEFORE_SHA": "abc", "CI_DEFAULT_BRANCH": "main"}, ["origin/main", "abc", "HEAD~1"]),
        (None, {"CI_COMMIT_BEFORE_SHA": ZEROS}, ["HEAD~1"]),
    ],
)
def test_each_ci_event_gives_its_bases(tmp_path, event, variables, refs):
    (tmp_path / "event.json").write_text(json.dumps(event))
    github = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_PATH": str(tmp_path / "event.json")}
    assert [base.ref for base in bases_in_ci({**(github if event else {"GITLAB_CI": "true"}), **variables})] == refs
    assert bases_in_ci(variables) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "Tax_Lib"\nversion = "1.0"\n[[package]]\nname = "app"'),
        ("pylock.toml", '[[packages]]\nname = "tax-lib"\nversion = "1.0"'),
        ("Pipfile.lock", '{"default": {"tax.lib": {"version": "==1.0"}}}'),
        ("requirements/dev.txt", "\ufefftax-lib[fast]==1.0 \\\r\n  --hash=sha256:0\r\nother>=2\r\n"),
    ],
)
def test_lock_files_give_their_pins(name, text):
    assert is_lock_file(name) and locked_versions(name, text.encode()) == {"tax-lib": "1.0"}
    assert locked_versions(name, b"[\xff") == {}
