"""A defect model that release 0.1.0 trained on `shop.csv`, and the risks that it then gave that table."""

import csv
from pathlib import Path

import pytest

from sbfl_fed.defects.learning.model import load_model, save_model

FOLDER = Path(__file__).parent / "defects"


def risks_in(path):
    return {row["name"]: float(row["risk"]) for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines())}


def test_a_released_model_opens_whole(tmp_path):
    model = load_model(FOLDER / "model.safetensors")
    assert (model.learner, len(model.weights), list(model.trained_on.values())) == ("compact", 75, ["shop"])
    save_model(model, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (FOLDER / "model.safetensors").read_bytes()


def test_a_released_model_gives_the_risks_that_it_gave(fedrak, tmp_path):
    done = fedrak("predict", FOLDER / "shop.csv", "--model", FOLDER / "model.safetensors", "--output", "risk.csv")
    assert "trained on this very table" in done.stdout
    assert risks_in(tmp_path / "risk.csv") == pytest.approx(risks_in(FOLDER / "risk.csv"))
