"""Checks a Parquet table of logged replies again, on Spark.

Usage: recheck_on_spark.py GUARD IN.parquet OUT.parquet

The table has the text columns `id` and `reply`, and `documents` with a JSON object or null. The guard is pickled to
the workers whole, so they need the replyguard wheel but none of the guard's files.
"""

import json
import sys
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

import replyguard

VERDICTS = "id string, passed boolean, layer string, failure_reason string"


def recheck(logs: DataFrame, guard: replyguard.Guard) -> DataFrame:
    def judge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            texts = batch["documents"].to_pylist()
            prepared = {text: replyguard.Documents(json.loads(text or "{}")) for text in set(texts)}
            verdicts = guard.check_many(batch["reply"].to_pylist(), [prepared[text] for text in texts])
            yield pa.record_batch(
                {
                    "id": batch["id"],
                    "passed": pa.array([verdict.passed for verdict in verdicts], pa.bool_()),
                    "layer": pa.array([verdict.layer for verdict in verdicts], pa.string()),
                    "failure_reason": pa.array([verdict.failure_reason for verdict in verdicts], pa.string()),
                }
            )

    return logs.mapInArrow(judge, VERDICTS)


def main(guard: str, source: str, target: str) -> None:
    spark = SparkSession.builder.getOrCreate()
    recheck(spark.read.parquet(source), replyguard.Guard.load(guard)).write.parquet(target)
    spark.read.parquet(target).groupBy("layer").count().show()


if __name__ == "__main__":
    main(*sys.argv[1:])
