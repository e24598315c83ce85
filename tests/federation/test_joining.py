"""`fedrak join` as a command, against a real server."""

import json
import os
import subprocess
import sys

import pytest

from federation.teams import join, releasable, write_table
from sbfl_fed.defects.learning.model import load_model
from sbfl_fed.defects.tables.reading import read_table


def test_leaving_out_a_flag_never_sends_more_than_the_last_visit_did(server, fedrak, tmp_path):
    def visit(*options):
        return fedrak("join", invite.line, "--once", *options)

    invite, table = server.invite("careful"), write_table(tmp_path / "t.csv", 13, rows=100)
    visit("--first", "--table", "t.csv", "--epsilon", "2")
    write_table(table, 13, rows=400)
    assert f"from {releasable(read_table(table).take(slice(100, None)))} rows, noised at epsilon 2" in visit().stdout
    visit("--epsilon", "inf")
    write_table(table, 13, rows=700)
    assert "rows, noised at epsilon 4.2" in fedrak("join", "--dry-run").stderr
    (tmp_path / "pyproject.toml").write_text("[tool.fedrak]\nepsilon = 3\n")
    assert "rows, noised at epsilon 3" in fedrak("join", "--dry-run").stderr
    table.unlink()
    assert "the table of the last visit, is gone" in visit().stderr
    assert visit("--receive-only").returncode == 0


def test_the_ledger_stays_in_use_when_pytest_runs_in_a_folder_above(server, project, fedrak):
    inner = project.with_calc().write({"inner/pyproject.toml": ""}).root / "inner"
    join(server.invite(), inner, write_table(inner / "t.csv", 15), first=True)
    project.run()
    assert "--first` would send" not in fedrak("join", "--dry-run", cwd=inner).stderr


def test_a_dry_run_shows_the_whole_payload_and_spends_nothing(server, fedrak, tmp_path):
    table = write_table(tmp_path / "t.csv", 8)
    shown = fedrak("join", "--dry-run", "--table", table)
    assert f"would send one sum of gradients from {releasable(read_table(table))} rows" in shown.stderr
    assert not (tmp_path / ".fedrak").exists()
    _, update = json.loads(shown.stdout)["updates"]

    join(server.invite("previewed"), tmp_path, table, first=True)
    [stored] = server.waiting_updates("previewed")
    assert (stored.keys(), stored["total"].keys()) == (update.keys(), update["total"].keys())


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "updates"), [("", 0), ("y", 1)])
def test_at_a_terminal_the_first_release_is_described_and_asked_for(server, tmp_path, answer, updates):
    invite, table = server.invite(f"asked{answer}"), write_table(tmp_path / "t.csv", 1, rows=60)
    ours, terminal = os.openpty()
    os.write(ours, f"{answer}\n".encode())
    command = [sys.executable, "-m", "sbfl_fed_cli", "join", invite.line, "--once", "--table", table]
    subprocess.run(command, cwd=tmp_path, stdin=terminal, stdout=terminal, stderr=terminal, check=True, timeout=300)
    printed = ""
    while "visited" not in printed:
        printed += os.read(ours, 4096).decode()
    for descriptor in (ours, terminal):
        os.close(descriptor)
    described = f"would send one sum of gradients from {releasable(read_table(table))} rows"
    assert printed.index(described) < printed.index("send these now? [y/N]")
    assert server.updates(f"asked{answer}") == updates


def test_a_team_with_its_own_metrics_teaches_a_new_member_that_has_no_labels(own_server, fedrak, tmp_path):
    metrics = ("Reach", "Depth", "Größe")
    tables = [write_table(tmp_path / f"{seed}/t.csv", seed, 200, metrics, cause="Depth") for seed in range(4)]
    (tmp_path / "header.csv").write_text(",".join(["name", *metrics, "defective"]) + "\n", encoding="utf-8")
    own_server.options = "--metrics", str(tmp_path / "header.csv")
    own_server.start().kill()
    own_server.options = ()
    server = own_server.start()
    for table in tables[:3]:
        assert "sent 3 votes" in join(server.invite(), table.parent, table, first=True)
    newcomer = tables[3].parent
    printed = join(server.invite(), newcomer, receive_only=True)
    assert "the team's metrics: Reach, Depth, Größe" in printed
    assert "defect: team version 1 in use" in printed
    model = load_model(newcomer / ".fedrak/defect-model.safetensors")
    assert model.weights[model.names.index("metric:depth")] > 3
    assert "a gain of 0." in join(server.invite(), newcomer, tables[3])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["join", "--once"], "no invite was given"),
        (["join", "--once", "hunter2@nowhere"], "Copy the whole line"),
        (["join", "--dry-run", "--epsilon", "0"], "--epsilon: 0.0 is not valid"),
        (["join", "--dry-run", "--label", "bug"], "--label names a column of --table"),
        (["join", "--first", "--receive-only"], "cannot go together"),
        (["invite", "shop"], "Start `fedrak serve` first"),
        (["serve", "--public-name", "https://example.org"], "without scheme or port"),
        (["serve", "--metrics", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_usage_names_the_cause_and_repeats_no_secret(fedrak, tmp_path, arguments, cause):
    result = fedrak(*arguments, env={"FEDRAK_INVITE": ""})
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
    assert not (tmp_path / ".fedrak").exists()
