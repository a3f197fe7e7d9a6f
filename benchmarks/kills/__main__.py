"""The benchmark's command line. It prints a Markdown table, and exits with 1 if a check failed."""

import argparse
import time
from collections import Counter

from .rounds import Bench


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.kills")
    add = parser.add_argument
    add("--kills", type=int, default=1000)
    add("--seed", type=int, default=0, help="of the first round; each round takes the next")
    add("--minutes", type=float, default=float("inf"), help="stop after this long")
    options = parser.parse_args()
    deadline = time.monotonic() + options.minutes * 60
    moments, faults, seed = Counter[str](), 0, options.seed
    with Bench() as bench:
        while moments.total() < options.kills and time.monotonic() < deadline:
            outcome = bench.play(seed)
            moments.update(outcome.kills)
            for fault in outcome.faults:
                print(f"Seed {seed}: {fault}", flush=True)
            faults += bool(outcome.faults)
            seed += 1
    print(f"| Kills | {moments.total():,} |\n|---|---|")
    for moment, count in moments.most_common():
        print(f"| {moment} | {count:,} |")
    print(f"| Rounds | {seed - options.seed:,} |\n| Rounds with a fault | {faults} |")
    return 1 if faults else 0


if __name__ == "__main__":
    raise SystemExit(main())
