"""Run by Spark's own Python: answers the queries on stdin from an export, into a JSON file."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

export, answers = map(Path, sys.argv[1:])
spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.shuffle.partitions", "2")
    .getOrCreate()
)
for table in filter(Path.is_dir, export.iterdir()):
    spark.read.parquet(str(table)).createOrReplaceTempView(table.name)
rows = [[row.asDict() for row in spark.sql(query).collect()] for query in json.load(sys.stdin)]
answers.write_text(json.dumps(rows, default=str))
spark.stop()
