"""Tweets from tables against plain text, with a saved model; and the wait for one tweet in memory.

python benchmarks/own_text.py [--system ranker] [--tweets 1000000] [--formats csv,jsonl,parquet,csv.zst]

The tweets are the English training and dev sentences in a seeded order, so words recur more than in a real stream.
That favours the system, and so shows the cost of a table at its largest.
"""

import argparse
import csv
import json
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from measuring import SHAREDTASK, measure
from xopen import xopen

import sharedtask as st

TASK, SUBSET = "multilexnorm", "en"


def write_tweets(path: Path, tweets: list[str]) -> None:
    rows = ({"id": 10**17 + number, "user": f"u{number % 9973}", "text": text} for number, text in enumerate(tweets))
    if ".parquet" in path.suffixes:
        pq.write_table(pa.Table.from_pylist(list(rows)), path)
        return
    with xopen(path, "wt", newline="", threads=0) as stream:
        if ".csv" in path.suffixes:
            writer = csv.DictWriter(stream, ["id", "user", "text"])
            writer.writeheader()
            writer.writerows(rows)
        elif ".jsonl" in path.suffixes:
            stream.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            stream.writelines(text + "\n" for text in tweets)


def throughput(model: Path, tweets: list[str], formats: list[str], repeats: int) -> st.Table:
    table = st.Table(f"{len(tweets):,} tweets", ["File", "Seconds", "Tweets a second", "% of plain text's", "Peak GB"])
    for suffix in ["txt", *formats]:
        write_tweets(path := model.parent / f"tweets.{suffix}", tweets)
        how = ["--option", "input=plain"] if suffix == "txt" else ["--column", "text"]
        out = path.with_name(f"out.{suffix}")
        took = measure([*SHAREDTASK, "predict", "--model", model, "--input", path, "--out", out, *how], repeats)
        plain = table.rows[0][1] if table.rows else took.seconds
        speed = round(len(tweets) / took.seconds)
        table.rows.append([suffix, took.seconds, speed, 100 * plain / took.seconds, took.gigabytes])
    return table


def latency(folder: Path, unseen: list[str]) -> st.Table:
    table = st.Table("One tweet, in milliseconds", ["Method", "Loading", "First", "Median", "95th percentile"])
    for method in ("predict_text", "annotate"):
        began = time.perf_counter()
        answer = getattr(st.load(folder), method)
        waits = [1000 * (time.perf_counter() - began)]
        for tweet in unseen:
            began = time.perf_counter()
            answer(tweet)
            waits.append(1000 * (time.perf_counter() - began))
        percentiles = statistics.quantiles(waits[2:], n=20)
        table.rows.append([method, waits[0], waits[1], percentiles[9], percentiles[18]])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--system", default="ranker")
    parser.add_argument("--tweets", type=int, default=1_000_000)
    parser.add_argument("--formats", default="csv")
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    data, task = arguments.data / TASK, st.get_task(TASK)
    seen, unseen = ([" ".join(s) for s in task.read_split(data / SUBSET, split).inputs] for split in ("train", "dev"))
    tweets = random.Random(0).choices(seen + unseen, k=arguments.tweets)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SHAREDTASK_HOME"] = scratch
        model = Path(scratch, "model")
        st.train(TASK, arguments.system, model, data=data, subsets=SUBSET).predict_text(seen[0])  # to compile
        print(latency(model, unseen).markdown(), flush=True)
        print(throughput(model, tweets, arguments.formats.split(","), arguments.repeats).markdown())


if __name__ == "__main__":
    main()
