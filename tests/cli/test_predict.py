import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from defect_samples import Repo, module_text, repo_with_a_hot_spot, sample_table, saved
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.model import Model, save_model
from sbfl_fed.defects.learning.scores import auc
from sbfl_fed.defects.tables.reading import read_table


def test_predict_shows_the_riskiest_and_writes_every_row_without_loading_torch(fedrak, tmp_path):
    table = sample_table()
    done = fedrak("predict", saved(table, tmp_path), "--output", "out.csv", env={"PYTHONPROFILEIMPORTTIME": "1"})
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert [row["name"] for row in rows] == table.names.tolist()
    riskiest = max(rows, key=lambda row: float(row["risk"]))
    assert (riskiest["flagged"], riskiest["rank"]) == ("true", "1")
    assert riskiest["name"] in done.stdout.splitlines()[2]
    assert riskiest["reasons"].startswith("loc ")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"polars", "torch", "sklearn"} == {"polars"}


def test_a_trained_model_is_used_when_named_and_the_teams_by_itself(fedrak, tmp_path):
    def score(*options):
        done = fedrak("predict", saved(table, tmp_path), "--output", "out.csv", *options)
        risks = read_table(tmp_path / "out.csv").values[:, 0]
        return auc(table.labels, risks), "team's weights" in done.stdout

    table, clients = sample_table(cause="wobble"), [sample_table(seed=seed, cause="wobble") for seed in (1, 2)]
    save_model(meta_train(clients), tmp_path / ".fedrak" / "defect-model.safetensors")
    assert score() == (pytest.approx(0.95, abs=0.05), True)
    fedrak("train", saved(sample_table(seed=3), tmp_path), "--output", "size.safetensors")
    assert score("--model", "size.safetensors") == (pytest.approx(0.5, abs=0.15), False)


def test_a_repository_is_measured_predicted_and_evaluated(fedrak, tmp_path):
    repo = repo_with_a_hot_spot(tmp_path / "repo")
    assert "8 modules as of 2015-12-28, 1 of them fixed since" in fedrak("metrics", "repo", "--output", "m.csv").stderr
    assert fedrak("metrics", cwd=repo.folder).stdout == (tmp_path / "m.csv").read_text()
    table = read_table(tmp_path / "m.csv")
    assert table.names[table.labels == 1].tolist() == ["hot.py"]
    assert len(table.metrics) == 21

    done = fedrak("predict", ".", "--order", "risk-per-line", cwd=repo.folder)
    assert "hot.py" in done.stdout.splitlines()[2]
    assert "from earlier dates" in done.stdout
    assert "churn" in fedrak("evaluate", "repo").stdout
    assert "<polyline" in (tmp_path / ".fedrak" / "evaluation.html").read_text(encoding="utf-8")


def test_a_repositorys_risks_are_for_one_year_however_long_its_labels_took(fedrak, tmp_path):
    repo, names = Repo(tmp_path / "repo"), [f"part{number}.py" for number in range(20)]
    repo.commit("Start", {name: module_text("f", 5 + size) for size, name in enumerate(names)})
    for at in range(40):
        repo.commit("Fix a crash", {names[at % 16]: f"x = {at}\n"}, days=200)
    assert "2 had one in the last" in fedrak("predict", "--output", "../risk.csv", cwd=repo.folder).stdout
    assert read_table(tmp_path / "risk.csv").values[:, 0].sum() == pytest.approx(2.5 * 20 / 21)


def test_a_model_is_not_scored_on_the_repository_that_it_was_trained_on(fedrak, tmp_path):
    repo = repo_with_a_hot_spot(tmp_path / "repo")
    fedrak("train", ".", "--output", "../m", cwd=repo.folder)
    repo.commit("Fix a crash", {"hot.py": "x = 1\n"}, days=90)
    assert "untrained weights stand in" in fedrak("evaluate", "repo", "--model", "m").stdout


def test_evaluate_gives_every_measure_beside_the_baselines(fedrak, tmp_path):
    paths = [saved(sample_table(100, seed, "wobble"), tmp_path) for seed in (0, 1)]
    done = fedrak("evaluate", *paths, "--splits", "2", "--output", "out.json")
    assert "Mean of all 2" in done.stdout
    methods = json.loads((tmp_path / "out.json").read_text())["evaluations"][0]["methods"]
    assert list(methods) == ["fedrak", "size alone", "logistic regression", "random forest"]
    assert {len(method) for method in methods.values()} == {9}
    assert methods["fedrak"]["auc"]["mean"] > methods["size alone"]["auc"]["high"]


def test_names_that_the_terminal_cannot_encode_do_not_crash_it(fedrak, tmp_path):
    (tmp_path / "t.csv").write_text("name,loc\ngröße.py,50\nb.py,3\n", encoding="utf-8")
    assert r"gr\xf6\xdfe.py" in fedrak("predict", "t.csv", env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict missing.csv", "missing.csv: No such file"),
        ("predict t.csv --output t.csv", "would destroy it"),
        ("predict t.csv --output out.txt", ".csv, .json, .html"),
        ("predict t.csv --order risk-per-line", "no column of lines"),
        ("train t.csv --output m", "t.csv has one class only"),
        ("train t.csv --output m --learner deep", "compact, mobilevit"),
        ("train missing.csv --output t.csv", "t.csv is not a model, and would be destroyed"),
        ("predict . --label bug", "labelled by its history"),
        ("metrics .", "not a git repository"),
    ],
)
def test_bad_input_exits_with_2_and_loses_nothing(fedrak, tmp_path, arguments, message):
    (tmp_path / "t.csv").write_text("wmc,bug\n5,0\n7,0\n")
    done = fedrak(*arguments.split(), env={"LC_ALL": "C"})
    assert done.returncode == 2
    assert message in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["wmc,bug\n5,0\n7,0\n"]


def test_only_the_papers_network_needs_torch_and_says_how_to_add_it(fedrak, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    without_torch, table = {"PYTHONPATH": str(tmp_path)}, saved(sample_table(40), tmp_path)
    save_model(Model("mobilevit", np.zeros(3)), tmp_path / "network")
    assert fedrak("train", table, "--output", "m", "--rounds", "2", env=without_torch).returncode == 0
    for arguments in ("train --output m --learner mobilevit", "predict --model network"):
        done = fedrak(*arguments.split(), table, env=without_torch)
        assert (done.returncode, 'pip install "fedrak[torch]' in done.stderr) == (1, True)


def test_evaluate_writes_its_report_even_if_nobody_reads_its_output(tmp_path):
    command = [sys.executable, "-m", "sbfl_fed_cli", "evaluate", saved(sample_table(40), tmp_path), "--known", "0"]
    (tmp_path / "out.json").write_text("old")
    with subprocess.Popen([*command, "--output", "out.json"], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert json.loads((tmp_path / "out.json").read_text())["evaluations"]


def test_no_probability_is_stated_where_fixes_go_unrecognised(fedrak, tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit("Start", {f"m{size}.py": module_text("f", 5 + size) for size in range(6)})
    for at in range(12):
        repo.commit("Fix import" if at == 11 else "SHOP-12", {f"m{at % 3}.py": f"x = {at}\n"}, days=90)
    done = fedrak("predict", "repo")
    assert "set fix_pattern" in done.stdout
    assert "chance of a fix" not in done.stdout


def test_a_column_that_gave_the_training_labels_away_is_not_asked_of_them(fedrak, tmp_path):
    past = sample_table()
    past.values[:, 1] *= past.labels
    done = fedrak("predict", saved(sample_table(seed=1).without_labels(), tmp_path), "--train", saved(past, tmp_path))
    assert 'giving the label away: "wibble"' in done.stdout
