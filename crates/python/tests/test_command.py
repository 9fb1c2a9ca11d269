"""The command that the wheel installs, and the docs."""

import doctest
import json
import re
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from conftest import COMMAND, DOCUMENTS, REPLIES, ROOT, serving

from replyguard import Guard


def test_python_the_command_and_the_service_give_one_verdict() -> None:
    Path("summary.json").write_text(json.dumps(DOCUMENTS["summary"]))
    options = ["--guard", "insight@2", "--doc", "summary=summary.json"]
    with serving(*options) as url:
        for reply in REPLIES.values():
            verdict = Guard.load("insight@2").check(reply, DOCUMENTS)
            done = subprocess.run([COMMAND, "check", "--json", *options], input=reply, capture_output=True, text=True)
            assert (json.loads(done.stdout), done.returncode) == (verdict.to_dict(), 0 if verdict else 1)

            with build_opener(ProxyHandler({})).open(f"{url}/v1/check", json.dumps({"reply": reply}).encode()) as body:
                assert json.load(body) == {"id": None, **verdict.to_dict(), "repair_prompt": verdict.repair_prompt}


def test_bad_usage_is_status_2_with_no_traceback() -> None:
    done = subprocess.run([COMMAND, "run", "missing.yaml"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith("error")) == (2, True)


def test_the_examples_in_the_docs_print_what_they_show() -> None:
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", page, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(examples, {"__name__": "__main__"}, "python.md", None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert failed == 0
    assert attempted > 10
