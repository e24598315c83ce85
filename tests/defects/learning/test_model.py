import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import check_estimator

from defect_samples import sample_table
from sbfl_fed.defects.learning import compact, model
from sbfl_fed.defects.learning.model import load_model, save_model
from sbfl_fed.defects.learning.prediction import predict_table
from sbfl_fed.defects.tables.vocabulary import MEANINGS
from sbfl_fed.errors import InputError
from sbfl_fed.learning.estimator import DefectClassifier


def test_the_shipped_model_names_its_projects_and_fits_the_vocabulary():
    shipped = load_model()
    assert {"PC3", "EQ", "Apache", "ar1", "ant-1.7"} <= set(shipped.trained_on.values())
    assert set(compact.untrained().names) <= set(shipped.names)
    assert sum(name.startswith("meaning:") for name in shipped.names) == len(MEANINGS)


def test_a_saved_model_reads_back(tmp_path):
    save_model(load_model(), tmp_path / "m")
    assert (tmp_path / "m").read_bytes() == model.SHIPPED.read_bytes()


def test_files_that_are_no_usable_model_are_refused(tmp_path, monkeypatch):
    (tmp_path / "pickled").write_bytes(pickle.dumps({"weights": [1.0]}))
    save_model(load_model().with_weights(load_model().weights * np.nan), tmp_path / "nan")
    with monkeypatch.context() as patch:
        patch.setattr(model, "FORMAT", 2)
        save_model(compact.untrained(), tmp_path / "newer")
    for name, message in (("pickled", "not a fedrak defect model"), ("nan", "damaged"), ("newer", "newer fedrak")):
        with pytest.raises(InputError, match=message):
            load_model(tmp_path / name)


def test_the_estimator_passes_scikit_learns_checks():
    results = check_estimator(DefectClassifier(), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_the_estimator_agrees_with_predict():
    table = sample_table()
    frame = pl.DataFrame(table.values, schema=list(table.metrics))
    fitted, prediction = DefectClassifier().fit_unlabelled(frame), predict_table(load_model(), table)
    np.testing.assert_allclose(fitted.predict_proba(frame)[:, 1], prediction.risks)
    np.testing.assert_array_equal(fitted.flag(frame), prediction.flagged)
