"""aeon's DTW plus traj-dist-rs's LCSS on every pair of two sets of series, on one core.

Each library gets all the pairs in one call, and planar points: both favour the peers.
"""

import json
import sys
import time

import numpy as np
import traj_dist_rs
from aeon.distances import dtw_pairwise_distance


def main():
    saved = np.load(sys.argv[1])
    a, b = (np.split(saved[f"{side}_xy_km"], saved[f"{side}_offsets"][1:-1]) for side in "ab")
    a_rows, b_rows = ([np.ascontiguousarray(series.T) for series in side] for side in (a, b))
    metric = traj_dist_rs.Metric.lcss(eps=float(saved["hit_km"]), type_d="euclidean")
    costs = []
    for _ in range(3):
        start, cpu_start = time.perf_counter(), time.process_time()
        dtw_pairwise_distance(a_rows, b_rows, n_jobs=1)
        traj_dist_rs.cdist(a, b, metric=metric, parallel=False)
        costs.append((time.perf_counter() - start, time.process_time() - cpu_start))
    print(json.dumps(dict(zip(("seconds", "cpu_seconds"), min(costs), strict=True))))


if __name__ == "__main__":
    main()
