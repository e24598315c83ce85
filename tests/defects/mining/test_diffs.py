import gzip

import pytest

from defect_samples import Repo, module_text
from sbfl_fed.defects.mining import diffs
from sbfl_fed.defects.mining.history import read_history
from sbfl_fed.progress import unreported


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setattr(diffs, "WORTH_CACHING", 1)
    repo = Repo(tmp_path / "repo")
    repo.commit("Start", {"a.py": module_text("a", 3), "tab\tbed.py": "x = 1\n"})
    repo.commit("Add", {"a.py": module_text("b", 1)})
    return repo


def edits_in(folder, progress=unreported):
    commits = read_history(folder, progress).commits
    return [[(change.path, change.added, change.functions) for change in commit.changes] for commit in commits]


def test_a_cached_history_is_the_same_and_is_not_read_again(repo):
    stages = []
    assert edits_in(repo.folder) == edits_in(repo.folder, lambda stage, *_: stages.append(stage))
    assert stages == []
    repo.commit("More", {"a.py": module_text("c", 1)})
    assert [edit.name for edit in edits_in(repo.folder)[-1][0][2]] == ["c_0"]


@pytest.mark.parametrize("content", [b"", b"junk", gzip.compress(b"[]"), gzip.compress(b'{"format": 99}')])
def test_a_damaged_cache_is_built_again(repo, content):
    expected = edits_in(repo.folder)
    (repo.folder / ".fedrak" / diffs.CACHE_NAME).write_bytes(content)
    assert edits_in(repo.folder) == expected


def test_what_a_shallow_clone_cached_does_not_outlast_its_deepening(repo, tmp_path):
    repo.git("clone", "--depth=1", repo.folder.as_uri(), str(tmp_path / "clone"))
    assert len(edits_in(tmp_path / "clone")) == 1
    repo.git("-C", str(tmp_path / "clone"), "fetch", "--unshallow")
    assert edits_in(tmp_path / "clone") == edits_in(repo.folder)
