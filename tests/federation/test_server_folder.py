"""The server's key and store outlive lost files, new names and git."""

import pytest
from cryptography import x509

from sbfl_fed.errors import InputError
from sbfl_fed.federation.server.folder import Rules, ServerFolder
from sbfl_fed.federation.server.serving import default_folder
from sbfl_fed.federation.server.store import Store


def set_up(folder, name="fedrak.example.org"):
    folder.create()
    Store(folder.database).close()
    folder.save_rules(Rules(port=1234))
    return folder.settle(name, 1234)


@pytest.mark.parametrize("name", ["Fedrak.example.org", "127.0.0.1", "::1"])
@pytest.mark.parametrize("lost", ["identity.json", "certificate.pem", "rules.json"])
def test_the_invites_outlive_any_one_file_but_the_key(tmp_path, name, lost):
    folder = ServerFolder(tmp_path)
    identity, key = set_up(folder, name), folder.key.read_bytes()
    (tmp_path / f"team-{lost}").unlink()
    assert folder.former_identity() == identity
    assert folder.settle(name, 1234) == identity
    assert folder.key.read_bytes() == key


def test_the_certificate_carries_the_public_name_and_comes_back_with_it(tmp_path):
    folder = ServerFolder(tmp_path)
    first = set_up(folder)
    names = x509.load_pem_x509_certificate(folder.certificate.read_bytes()).extensions[0].value
    assert names.get_values_for_type(x509.DNSName) == ["fedrak.example.org"]
    assert folder.settle("fedrak.example.org", 2).fingerprint == first.fingerprint
    assert folder.settle("fedark.example.org", 1234).fingerprint != first.fingerprint
    assert folder.settle("fedrak.example.org", 1234) == first


@pytest.mark.parametrize(
    ("file", "text"),
    [("key.pem", ""), ("identity.json", '{"format": 1}'), ("rules.json", '{"format": 1, "quorum": 0}')],
)
def test_a_damaged_file_is_named_and_left_as_it_is(tmp_path, file, text):
    folder = ServerFolder(tmp_path)
    set_up(folder)
    (tmp_path / f"team-{file}").write_text(text)
    with pytest.raises(InputError, match=f"{file} is damaged"):
        _ = folder.former_identity(), folder.rules(), folder.settle("fedrak.example.org", 1234)
    assert (tmp_path / f"team-{file}").read_text() == text


@pytest.mark.parametrize("kind", ["checkout", "worktree", "separate git folder"])
@pytest.mark.parametrize("begun_inside", [False, True])
def test_the_default_folder_outlives_git_clean(project, tmp_path, monkeypatch, kind, begun_inside):
    project.commit()
    checkout = tmp_path / "worktree" if kind == "worktree" else project.root
    if kind == "worktree":
        project.git("worktree", "add", "-q", str(checkout))
    elif kind == "separate git folder":  # as in a submodule
        project.git("init", "-q", "--separate-git-dir", str(tmp_path / "elsewhere"))
    monkeypatch.chdir(checkout)
    identity = set_up(ServerFolder(checkout / ".fedrak/server") if begun_inside else default_folder())
    assert ServerFolder.at(None).identity() == identity
    assert default_folder().identity() == identity
    project.git("-C", str(checkout), "clean", "-xffd")
    assert ServerFolder.at(None).identity() == identity
