"""Usage: run_pydantic_evals.py BASE_URL, in a folder that holds cases.jsonl. The report goes to report.json."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EvaluationReason, Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter
from sums import cases, judge


@dataclass
class JsonEquals(Evaluator):
    def evaluate(self, ctx: Any) -> Any:
        return EvaluationReason(*judge(ctx.output, ctx.expected_output))


def main(base_url: str) -> None:
    agent = Agent(OpenAIChatModel("mock", provider=OpenAIProvider(base_url=base_url, api_key="unused")))

    async def ask(prompt: str) -> Any:
        return (await agent.run(prompt)).output

    rows = [Case(name=str(case["id"]), inputs=case["input"], expected_output=case["expected"]) for case in cases()]
    dataset = Dataset(name="sums", cases=rows, evaluators=[JsonEquals()])
    report = dataset.evaluate_sync(ask, max_concurrency=32, progress=False)
    Path("report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
    print(sum(all(check.value for check in case.assertions.values()) for case in report.cases), "passed")


if __name__ == "__main__":
    main(sys.argv[1])
