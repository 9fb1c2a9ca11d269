"""Holds the class figures of a json export against scikit-learn's, which are worked out from its replies alone."""

import json
import math
import sys
from pathlib import Path

from sklearn.metrics import accuracy_score, confusion_matrix, f1_score, precision_recall_fscore_support


def main(export: Path) -> None:
    run = json.loads(export.read_text())
    expected = [result["expected"]["category"] for result in run["results"]]
    given = [json.loads(result["actual"])["category"] for result in run["results"]]
    figures = run["conditions"][0]
    ours = figures["classes"]["$.category"]
    labels = sorted({*expected, *given})
    assert sorted(ours["labels"]) == labels
    assert math.isclose(figures["after_repair"]["rate"], accuracy_score(expected, given))
    assert math.isclose(ours["macro_f1"], f1_score(expected, given, average="macro"))
    theirs = precision_recall_fscore_support(expected, given, labels=labels, zero_division=math.nan)
    for key, column in zip(("precision", "recall", "f1", "support"), theirs, strict=True):
        for label, value in zip(labels, column, strict=True):
            own = ours["labels"][label][key]
            assert math.isnan(value) if own is None else math.isclose(own, value), (label, key)
    matrix = confusion_matrix(expected, given, labels=labels)
    cells = {(labels[row], labels[column]): matrix[row, column] for row, column in zip(*matrix.nonzero(), strict=True)}
    assert {(cell["expected"], cell["given"]): cell["count"] for cell in ours["confusion"]} == cells
    print(f"scikit-learn agrees on accuracy, macro F1, {len(labels)} labels and {len(cells)} cells of the matrix.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
