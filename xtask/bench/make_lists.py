"""Writes invoices, and replies that have their lines in another order and a few of them wrong. No model wrote these."""

import json
import random
import sys
from pathlib import Path
from typing import Any

QUALITIES = ["steel", "oak", "brass", "small", "large", "matte", "round", "folding", "outdoor", "spare"]
THINGS = ["lamp", "bracket", "cable", "shelf", "hinge", "washer", "drawer", "handle", "socket", "panel"]


def line(chance: random.Random) -> dict[str, Any]:
    name = " ".join([*chance.sample(QUALITIES, 2), chance.choice(THINGS)]).title()
    price = chance.randrange(50, 50_000) / 100
    return {"sku": f"K{chance.randrange(10**7):07}", "name": name, "qty": chance.randint(1, 12), "price": price}


def reply_to(lines: list[dict[str, Any]], chance: random.Random) -> list[dict[str, Any]]:
    """Of 100 lines, 2 are dropped, 2 invented, 10 have a wrong value, and 30 another letter case."""
    given = []
    for right in lines:
        written = dict(right)
        if chance.random() < 0.3:
            written["name"] = written["name"].upper()
        if chance.random() < 0.1:
            key = chance.choice(list(right))
            written[key] = line(chance)[key]
        if chance.random() >= 0.02:
            given.append(written)
        if chance.random() < 0.02:
            given.append(line(chance))
    chance.shuffle(given)
    return given


def main(folder: Path, size: int, count: int, seed: int) -> None:
    chance = random.Random(seed)
    with (folder / "cases.jsonl").open("w") as cases, (folder / "replies.jsonl").open("w") as replies:
        for number in range(count):
            lines = [line(chance) for _ in range(size)]
            print(json.dumps({"id": number, "input": "List the lines.", "expected": {"lines": lines}}), file=cases)
            reply = json.dumps({"lines": reply_to(lines, chance)})
            print(json.dumps({"case_id": str(number), "reply": reply}), file=replies)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
