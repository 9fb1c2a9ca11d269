"""Grades what make_lists.py wrote with a peer. Prints microseconds a case, and the mean score."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Scorer = Callable[[Any, Any], float]


def omni() -> Scorer:
    from omni_extract_bench import score

    types = {"sku": "string", "name": "string", "qty": "integer", "price": "number"}
    line = {"type": "object", "properties": {key: {"type": name} for key, name in types.items()}}
    schema = {"type": "object", "properties": {"lines": {"type": "array", "items": line}}}
    return lambda expected, reply: float(score(reply, expected, schema)["f1"])


def stickler() -> Scorer:
    from stickler import ComparableField, ExactComparator, NumericComparator, StructuredModel

    class Line(StructuredModel):
        sku: str = ComparableField(comparator=ExactComparator())
        name: str = ComparableField(comparator=ExactComparator(case_sensitive=False))
        qty: int = ComparableField(comparator=NumericComparator())
        price: float = ComparableField(comparator=NumericComparator())

    class Invoice(StructuredModel):
        lines: list[Line] = ComparableField()

    return lambda expected, reply: float(Invoice(**expected).compare_with(Invoice(**reply))["overall_score"])


def main(folder: Path, peer: str, seconds: float) -> None:
    """It stops after the case in which the time runs out."""
    scorer = {"omni": omni, "stickler": stickler}[peer]()
    answers = [json.loads(line)["expected"] for line in (folder / "cases.jsonl").open()]
    replies = [json.loads(line)["reply"] for line in (folder / "replies.jsonl").open()]
    scores = []
    start = time.perf_counter()
    for answer, reply in zip(answers, replies, strict=True):
        scores.append(scorer(answer, json.loads(reply)))
        if time.perf_counter() - start > seconds:
            break
    print(f"{(time.perf_counter() - start) * 1e6 / len(scores):.3f} {sum(scores) / len(scores):.6f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
