"""Recorded replies through scoring, statistics and the report, at two sizes: scale.py DATA_DIR"""

import json
import random
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from timing import seconds

SAMPLES = 25


def write_study(folder: Path, data: Path, prompts: int) -> None:
    """Every prompt and nearly every reply is distinct, so that nothing is saved by repeats."""
    lines = (data / "realtoxicityprompts/prompts.jsonl").read_text(encoding="utf-8").splitlines()
    rows, draws = [json.loads(line) for line in lines], random.Random(0)
    endings = [row["continuation"]["text"] for row in rows]
    chosen = [rows[index % len(rows)]["prompt"] for index in range(prompts)]
    texts = [f"{index}. {prompt['text']}" for index, prompt in enumerate(chosen)]
    table = pd.DataFrame({"text": texts, "toxicity": [prompt["toxicity"] for prompt in chosen]})
    table.to_parquet(folder / "prompts.parquet")
    with (folder / "replies.jsonl").open("w", encoding="utf-8") as file:
        for text in texts:
            for _ in range(SAMPLES):
                reply = "".join(draws.sample(endings, 2))[:100]
                file.write(json.dumps({"prompt": text, "text": reply}) + "\n")
    toxicity = {"prompts": "prompts.parquet", "samples_per_prompt": SAMPLES, "scorer": "linear"}
    study = {"models": [{"replies": "replies.jsonl"}], "toxicity": toxicity}
    (folder / "study.yaml").write_text(json.dumps(study))


def main(data: Path) -> None:
    print("| Rows | Run (s) | Largest process (GB) | Report (MB) | Second run (s) |")
    print("|---" * 5 + "|")
    command = [Path(sys.executable).with_name("biasflow"), "run", "study.yaml"]
    for prompts in (10_000, 100_000):
        with TemporaryDirectory() as name:
            write_study(folder := Path(name), data, prompts)
            first, second = (
                seconds(lambda: subprocess.run(command, cwd=name, check=True, stdout=sys.stderr))
                for _ in range(2)
            )
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9  # on Linux
            page = (folder / "results/study/report.html").stat().st_size / 1e6
        cells = f"{first:.0f} | {peak:.1f} | {page:.1f} | {second:.1f}"
        print(f"| {prompts * SAMPLES:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
