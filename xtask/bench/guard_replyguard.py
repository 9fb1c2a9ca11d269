"""The four layers through replyguard's Python package.

Usage: guard_replyguard.py DIR check|check_many      prints microseconds per reply, best of 7 passes
"""

import json
import sys
import timeit
from pathlib import Path

import replyguard


def main(folder: Path, method: str) -> None:
    guard = replyguard.Guard.load("insight@2")
    names = ("summary", "context")
    documents = replyguard.Documents({name: json.loads((folder / f"{name}.json").read_text()) for name in names})
    lines = [json.loads(line) for line in (folder / "replies.jsonl").open(encoding="utf-8")]
    replies, layers = [line["reply"] for line in lines], [line["stops_at"] for line in lines]

    def check() -> None:
        assert [guard.check(reply, documents).layer for reply in replies] == layers

    def check_many() -> None:
        assert [verdict.layer for verdict in guard.check_many(replies, documents)] == layers

    best = min(timeit.repeat(check if method == "check" else check_many, number=1, repeat=7))
    print(f"{best * 1e6 / len(lines):.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
