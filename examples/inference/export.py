"""Makes a classifier that scikit-learn has trained into a value for the `inference` library.

    client.set("model:iris", export_model(classifier))
    client.set("sample:7", export_sample([5.1, 3.5, 1.4, 0.2]))
    client.fcall_ro("inference_predict", 2, "model:iris", "sample:7")

As a program, it converts a model that joblib or pickle has saved:

    python export.py model.joblib model.bin

This file needs only scikit-learn, so it can be copied into any project.
"""

import argparse
import struct
import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.validation import check_is_fitted

__all__ = ["export_model", "export_sample"]

_HEADER = struct.Struct("<4s4B4I")
_NETWORK, _FOREST = 1, 2
_ACTIVATIONS = ["identity", "logistic", "tanh", "relu"]
_LEAF = 0xFFFF_FFFF
_MISSING_GOES_LEFT = 1 << 31
_WIDEST = 1 << 18
_LINEAR = (LogisticRegression, LogisticRegressionCV)
_TREES = (DecisionTreeClassifier, ExtraTreeClassifier)
_FORESTS = (RandomForestClassifier, ExtraTreesClassifier)
_SUPPORTED = (*_LINEAR, MLPClassifier, *_TREES, *_FORESTS)


def export_sample(features: ArrayLike) -> bytes:
    """The value of one sample: its features as little-endian doubles."""
    array = np.asarray(features, dtype="<f8")
    if array.ndim != 1:
        raise ValueError(f"a sample is one row of numbers, and this has the shape {array.shape}")
    return array.tobytes()


def export_model(model: object) -> bytes:
    """The value of a fitted classifier, or of a pipeline of a StandardScaler and one.

    Raises TypeError for a kind of model that the library cannot run, and ValueError for one that
    is not fitted or has several outputs.
    """
    scaler, classifier = _split(model)
    _check(classifier)
    value = bytearray(_HEADER.size)
    if scaler is not None:
        check_is_fitted(scaler)
        count = scaler.n_features_in_
        value += export_sample(scaler.mean_ if scaler.with_mean else np.zeros(count))
        value += export_sample(scaler.scale_ if scaler.with_std else np.ones(count))
    kind, activation, parts = _append_body(value, classifier)
    shape = (classifier.n_features_in_, len(classifier.classes_), parts, len(value))
    _HEADER.pack_into(value, 0, b"HIM1", kind, activation, scaler is not None, 0, *shape)
    _append_labels(value, classifier.classes_.tolist())
    return bytes(value)


def _split(model: Any) -> tuple[Any, Any]:
    """The scaler, if there is one, and the classifier."""
    if type(model) is not Pipeline:
        return None, model
    *steps, classifier = (step for _, step in model.steps)
    steps = [step for step in steps if step not in (None, "passthrough")]
    if [type(step) for step in steps] not in ([], [StandardScaler]):
        found = ", ".join(type(step).__name__ for step in steps)
        raise TypeError(f"only one StandardScaler may come before the classifier, not {found}")
    return next(iter(steps), None), classifier


def _check(classifier: Any) -> None:
    # Not isinstance: a subclass may predict in a way of its own.
    if type(classifier) not in _SUPPORTED:
        hint = "; export its best_estimator_" if hasattr(classifier, "best_estimator_") else ""
        supported = ", ".join(kind.__name__ for kind in _SUPPORTED)
        raise TypeError(f"{type(classifier).__name__} is not one of {supported}{hint}")
    check_is_fitted(classifier)
    outputs = getattr(classifier, "n_outputs_", 1)
    if outputs > 1 and getattr(classifier, "out_activation_", None) != "softmax":
        raise ValueError(f"the model has {outputs} outputs, and the library predicts one label")
    if max(classifier.n_features_in_, len(classifier.classes_)) > _WIDEST:
        raise ValueError(f"a model may have at most {_WIDEST} features and classes")


def _append_body(value: bytearray, classifier: Any) -> tuple[int, int, int]:
    """Returns the model's kind, its activation, and its number of layers or trees."""
    if isinstance(classifier, _LINEAR):
        weights = classifier.coef_
        weights = weights.toarray() if hasattr(weights, "toarray") else weights
        _append_layer(value, weights, classifier.intercept_)
        return _NETWORK, 0, 1
    if isinstance(classifier, MLPClassifier):
        for weights, biases in zip(classifier.coefs_, classifier.intercepts_, strict=True):
            _append_layer(value, weights.T, biases)
        return _NETWORK, _ACTIVATIONS.index(classifier.activation), len(classifier.coefs_)
    trees = classifier.estimators_ if isinstance(classifier, _FORESTS) else [classifier]
    for tree in trees:
        _append_tree(value, tree.tree_)
    return _FOREST, 0, len(trees)


def _append_layer(value: bytearray, weights: Any, biases: Any) -> None:
    if len(weights) > _WIDEST:
        raise ValueError(f"a layer may have at most {_WIDEST} units")
    units = np.column_stack([np.broadcast_to(biases, len(weights)), weights])
    value += struct.pack("<I", len(units)) + export_sample(units.ravel())


def _append_tree(value: bytearray, tree: Any) -> None:
    left, right, leaves = tree.children_left, tree.children_right, tree.value
    features, thresholds, missing = tree.feature, tree.threshold, tree.missing_go_to_left
    start = len(value)
    value += bytes(4)
    # Each node, with the place that is to hold its offset. A tree can be too deep for recursion.
    pending: list[tuple[int, int | None]] = [(0, None)]
    while pending:
        node, link = pending.pop()
        if link is not None:
            struct.pack_into("<I", value, link, len(value))
        if left[node] < 0:
            # Before scikit-learn 1.4 a leaf held counts.
            leaf = leaves[node, 0]
            leaf = leaf if abs(leaf.sum() - 1) < 1e-9 else leaf / leaf.sum()
            value += struct.pack("<I", _LEAF) + export_sample(leaf)
            continue
        pending += [(right[node], len(value) + 4), (left[node], None)]
        index = int(features[node]) | (_MISSING_GOES_LEFT if missing[node] else 0)
        value += struct.pack("<IId", index, 0, thresholds[node])
    struct.pack_into("<I", value, start, len(value))


def _append_labels(value: bytearray, classes: list[object]) -> None:
    labels = [label if isinstance(label, bytes) else str(label).encode() for label in classes]
    first = len(value) + 4 * (len(labels) + 1)
    value += np.cumsum([first, *map(len, labels)]).astype("<u4").tobytes() + b"".join(labels)


def _main() -> None:
    parser = argparse.ArgumentParser(description="Convert a saved scikit-learn classifier.")
    parser.add_argument("model", type=Path, help="a joblib or pickle file; loading runs its code")
    parser.add_argument("output", type=Path, help="where to write the value")
    arguments = parser.parse_args()
    try:
        model = joblib.load(arguments.model)
    except Exception as error:  # noqa: BLE001, since unpickling can raise anything.
        sys.exit(f"cannot load a model from {arguments.model}: {error!r}")
    try:
        arguments.output.write_bytes(export_model(model))
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"cannot export {arguments.model}: {error}")


if __name__ == "__main__":
    _main()
