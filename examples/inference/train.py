"""Trains the papers' five models on data sets that scikit-learn ships.

    python train.py DIRECTORY

For each it writes NAME.model, NAME.samples with every row of the data set end to end, and
NAME.labels with scikit-learn's own prediction for each row on a line.

Iris is R. A. Fisher's, Wine is from M. Forina and others, and the breast cancer data are from
W. Wolberg, W. Street and O. Mangasarian. They stand in the UCI Machine Learning Repository.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from export import export_model, export_sample


def network(hidden_units: int) -> Any:
    return MLPClassifier((hidden_units,), solver="lbfgs", alpha=0.1, max_iter=2000, random_state=1)


def trained_models() -> Iterator[tuple[str, Any, Any]]:
    """Each model's name, the model, and its data set."""
    # ASFP's data on disk failures are not available. These have two classes too, and 30 features.
    cancer = datasets.load_breast_cancer()
    for name, model, data in [
        ("iris", make_pipeline(StandardScaler(), network(2)), datasets.load_iris()),
        ("wine", make_pipeline(StandardScaler(), network(5)), datasets.load_wine()),
        ("logistic", make_pipeline(StandardScaler(), LogisticRegression()), cancer),
        ("tree", DecisionTreeClassifier(random_state=1), cancer),
        ("forest", RandomForestClassifier(random_state=1), cancer),
    ]:
        # Half of the rows are left for it to meet anew.
        yield name, model.fit(data.data[::2], data.target_names[data.target[::2]]), data


def main() -> None:
    parser = argparse.ArgumentParser(description="Train and export the papers' models.")
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    directory.mkdir(parents=True, exist_ok=True)
    for name, model, data in trained_models():
        (directory / f"{name}.model").write_bytes(export_model(model))
        (directory / f"{name}.samples").write_bytes(export_sample(data.data.ravel()))
        (directory / f"{name}.labels").write_text("\n".join(model.predict(data.data)) + "\n")


if __name__ == "__main__":
    main()
