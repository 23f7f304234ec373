"""scikit-learn's search gives the same scores on our back end. Its argument is a hosts file."""
# mypy: disable-error-code="import-not-found, import-untyped"

import sys
from typing import Any

import joblib
import numpy
import places
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import sng.joblib  # noqa: F401

HOSTS = sorted(places.EXPECTED)
samples, labels = make_classification(n_samples=4000, n_features=40, random_state=1)


def search(where: Any) -> Any:
    model = make_pipeline(
        FunctionTransformer(lambda rows: rows[:, :8]), DecisionTreeClassifier(random_state=1)
    )
    grid = {"decisiontreeclassifier__max_depth": [1, 2, 4, 8]}
    scoring = {"accuracy": "accuracy", "host": where}
    searcher = GridSearchCV(model, grid, scoring=scoring, refit="accuracy", error_score="raise")
    return searcher.fit(samples, labels)


def in_parallel() -> list[str]:
    with joblib.parallel_config(backend="sng", hosts=sys.argv[1] if sys.argv[1:] else None):
        found = search(lambda *_: HOSTS.index(places.host()))
    assert found.best_params_ == alone.best_params_
    scores = [it.cv_results_["mean_test_accuracy"] for it in (found, alone)]
    assert numpy.array_equal(*scores)
    splits = [found.cv_results_[f"split{split}_test_host"] for split in range(found.n_splits_)]
    return [HOSTS[int(index)] for index in numpy.concatenate(splits)]


alone = search(lambda *_: 0)
places.until_all_have_worked(in_parallel)
