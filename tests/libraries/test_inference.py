"""`inference` and its exporter against scikit-learn's own predictions."""

import random
import subprocess
import sys

import export
import joblib
import numpy as np
import pytest
import redis
from export import export_model, export_sample
from sklearn import datasets
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from train import trained_models

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
IRIS = datasets.load_iris(return_X_y=True)


def check(client, model, rows, tolerance=1e-9):
    keys = ["model", *(f"sample:{index}" for index in range(len(rows)))]
    client.mset(dict(zip(keys, [export_model(model), *map(export_sample, rows)], strict=True)))
    labels = [str(label).encode() for label in model.predict(rows)]
    assert client.fcall_ro("inference_predict", len(keys), *keys) == labels
    assert client.fcall_ro("inference_predict", 1, "model", *rows[0].tolist()) == labels[:1]
    probabilities = client.fcall_ro("inference_probabilities", len(keys), *keys)
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=tolerance)
    classes = [str(label).encode() for label in model.classes_]
    assert client.fcall_ro("inference_classes", 1, "model") == classes


def test_the_example_in_the_manual(client, run_page):
    variables = run_page("inference.md")
    check(client, variables["model"], variables["iris"].data, tolerance=0)


def test_the_papers_models_on_their_data_and_around_it(client):
    chance = np.random.default_rng(1)
    for name, model, data in trained_models():
        assert model.score(data.data[1::2], data.target_names[data.target[1::2]]) > 0.85, name
        # Each feature from another row gives many samples near the borders between classes.
        rows = np.vstack([data.data, chance.permuted(data.data, axis=0)])
        check(client, model, rows, tolerance=0 if name in ("tree", "forest") else 1e-9)


@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize(
    "model",
    [
        *(
            MLPClassifier((9, 150, 3), activation=it, max_iter=10, random_state=1)
            for it in ["identity", "logistic", "tanh", "relu"]
        ),
        MLPClassifier((), max_iter=10, random_state=1),
        LogisticRegression(fit_intercept=False),
        pytest.param(LogisticRegressionCV(Cs=2, cv=2), marks=pytest.mark.filterwarnings("ignore")),
        make_pipeline(StandardScaler(with_mean=False), "passthrough", LogisticRegression()),
        make_pipeline(StandardScaler(with_std=False), DecisionTreeClassifier(max_depth=3)),
        make_pipeline(ExtraTreeClassifier(class_weight="balanced", min_samples_leaf=5)),
        # An even number of trees makes ties.
        RandomForestClassifier(4, random_state=1),
        ExtraTreesClassifier(6, max_depth=4, random_state=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_other_models(client, model, classes):
    rows, digits = datasets.load_digits(return_X_y=True)
    check(client, model.fit(rows[:300], digits[:300] % classes - 1), rows[300:500])


def test_models_of_unusual_origin(client):
    rows, kinds = IRIS
    table = np.array(["", "süß", "a b\r\n"])
    check(client, LogisticRegression().fit(rows, table[kinds]).sparsify(), rows)
    check(client, LogisticRegression().fit(rows, kinds == 1), rows)
    check(client, DecisionTreeClassifier().fit(rows, np.full(150, 2.0)), rows)
    single = MLPClassifier(max_iter=50, random_state=1).fit(rows.astype(np.float32), kinds)
    check(client, single, rows)


def test_a_tree_splits_exactly_where_scikit_learn_does(client):
    model = DecisionTreeClassifier().fit(np.arange(1500)[:, None] / 7, np.arange(1500) % 2)
    assert model.get_depth() > 1000
    thresholds = model.tree_.threshold[model.tree_.children_left >= 0][::20]
    steps = [-1e-7, -3e-8, -1e-15, 0, 1e-15, 3e-8, 1e-7]
    check(client, model, np.outer(thresholds, np.add(1, steps)).reshape(-1, 1), tolerance=0)


@pytest.mark.parametrize("is_trained_on_them", [False, True])
def test_trees_take_missing_values(client, is_trained_on_them):
    rows, kinds = IRIS
    holed = np.where(np.random.default_rng(1).random(rows.shape) < 0.3, np.nan, rows)
    holed[0, 2] = np.nan
    model = RandomForestClassifier(10, random_state=1)
    check(client, model.fit(holed if is_trained_on_them else rows, kinds), holed, tolerance=0)


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("the model `absent` does not exist", [2, "absent", "sample"]),
        ("not a model", [2, "sample", "linear"]),
        ("the sample `absent` does not exist", [3, "linear", "sample", "absent"]),
        ("has 24 bytes, not 32", [2, "linear", "short"]),
        ("has 3 features, not 4", [1, "linear", 1, 2, 3]),
        ("give either", [1, "linear"]),
        ("give either", [2, "linear", "sample", 1, 2, 3, 4]),
        ("argument 2: a feature is", [1, "linear", 1, "2,5", 3, 4]),
        ("feature 3 is not a finite number", [1, "linear", 1, 2, "nan", 4]),
        ("sums overflow", [1, "linear", 1, 2, 1.7e308, 4]),
        ("feature 4 is too large", [1, "tree", 1, 2, 3, 1e39]),
        ("feature 1 is too large", [1, "tree", "-inf", 2, 3, 4]),
    ],
)
def test_bad_input_is_named(client, refused, text, call):
    client.set("linear", export_model(LogisticRegression().fit(*IRIS)))
    client.set("tree", export_model(DecisionTreeClassifier().fit(*IRIS)))
    client.mset({"sample": export_sample([1, 2, 3, 4]), "short": export_sample([1, 2, 3])})
    refused(text, "inference_predict", *call)


@pytest.mark.parametrize("model", [MLPClassifier((2,), max_iter=5), RandomForestClassifier(2)])
def test_no_damage_to_a_model_traps_or_loops(client, model):
    good, chance = export_model(make_pipeline(StandardScaler(), model).fit(*IRIS)), random.Random(1)
    cut = [good[:length] for length in range(len(good) - 3)]
    words = [
        b"\0\0\0\0",
        b"\xff\xff\xff\xff",
        b"\xfc\xff\xff\xff",
        b"\xff\xff\xff\x7f",
        b"\x58\0\0\0",
    ]
    changed = [
        good[:offset] + word + good[offset + 4 :]
        for offset in range(0, len(good), 4)
        for word in [*words, chance.randbytes(4)]
    ]
    batch = client.pipeline(transaction=False)
    for value in cut + changed:
        batch.set("model", value).fcall_ro("inference_predict", 1, "model", 6.3, 2.8, 5.1, 1.5)
    answers = batch.execute(raise_on_error=False)[1::2]
    errors = [str(answer) for answer in answers if isinstance(answer, redis.ResponseError)]
    assert all(isinstance(answer, redis.ResponseError) for answer in answers[: len(cut)])
    assert {error for error in errors if "model" not in error and "feature" not in error} == set()


class Own(LogisticRegression):
    pass


@pytest.mark.parametrize(
    ("error", "text", "model", "labels"),
    [
        (ValueError, "not fitted", LogisticRegression(), None),
        (TypeError, "LinearRegression is not one of", LinearRegression(), IRIS[1]),
        (TypeError, "Own is not one of", Own(), IRIS[1]),
        (TypeError, "dict is not one of", {}, None),
        (TypeError, "best_estimator_", GridSearchCV(DecisionTreeClassifier(), {}), IRIS[1]),
        (TypeError, "not MinMaxScaler", make_pipeline(MinMaxScaler(), LogisticRegression()), None),
        (ValueError, "3 outputs", DecisionTreeClassifier(), np.eye(3)[IRIS[1]]),
        (ValueError, "3 outputs", MLPClassifier(max_iter=1), np.eye(3)[IRIS[1]]),
    ],
)
def test_the_exporter_refuses_what_the_library_would_get_wrong(error, text, model, labels):
    if labels is not None:
        model.fit(IRIS[0], labels)
    with pytest.raises(error, match=text):
        export_model(model)


def test_the_exporter_as_a_program(tmp_path):
    model, saved, output = DecisionTreeClassifier().fit(*IRIS), tmp_path / "in", tmp_path / "out"
    command = [sys.executable, export.__file__, saved, output]
    saved.write_text("not a pickle")
    failed = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (failed.returncode, failed.stderr[:19]) == (1, "cannot load a model")
    joblib.dump(model, saved, compress=3)
    subprocess.run(command, check=True)
    assert output.read_bytes() == export_model(model)
