"""The Spark example, in local mode. It runs with `--spark`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from conftest import DOCUMENTS, REPLIES

EXAMPLE = Path(__file__).parents[1] / "examples/recheck_on_spark.py"


def test_a_parquet_table_is_checked_again() -> None:
    kinds = [(reply, DOCUMENTS, layer) for layer, reply in REPLIES.items()]
    rows = [*kinds, (None, DOCUMENTS, "parse"), (REPLIES[None], {"summary": {}}, "evidence")] * 300
    logs = [{"id": str(id), "reply": row[0], "documents": json.dumps(row[1])} for id, row in enumerate(rows)]
    pq.write_to_dataset(pa.Table.from_pylist(logs), "logs", max_rows_per_file=700, row_group_size=700)

    local = {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_SUBMIT_ARGS": "--master local[2] --conf spark.ui.enabled=false pyspark-shell",
    }
    subprocess.run([sys.executable, EXAMPLE, "insight@2", "logs", "out"], env=os.environ | local, check=True)

    verdicts = sorted(pq.read_table("out").to_pylist(), key=lambda verdict: int(verdict["id"]))
    assert [(one["passed"], one["layer"]) for one in verdicts] == [(row[2] is None, row[2]) for row in rows]
