"""Run fastmob's attacks on a Parquet file: FILE K ATTACK... Prints each one's times and risks."""

import json
import sys
import time

import pandas as pd
from fastmob import privacy

FUNCTIONS = {
    "location": privacy.location_risk,
    "sequence": privacy.location_sequence_risk,
    "time": privacy.location_time_risk,
    "unique-location": privacy.unique_location_risk,
    "frequency": privacy.location_frequency_risk,
    "probability": privacy.location_probability_risk,
    "proportion": privacy.location_proportion_risk,
    "home-work": lambda frame, k: privacy.home_work_risk(frame),
}


def main() -> None:
    path, k, *attacks = sys.argv[1:]
    frame = pd.read_parquet(path).rename(columns={"user": "uid", "time": "datetime", "lon": "lng"})
    results = {}
    for attack in attacks:
        FUNCTIONS[attack](frame.head(100), int(k))
        start, cpu_start = time.perf_counter(), time.process_time()
        risk = FUNCTIONS[attack](frame, int(k))
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        results[attack] = {"cost": [seconds, cpu_seconds], "risk": risk.sort_values("uid")["risk"].tolist()}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
