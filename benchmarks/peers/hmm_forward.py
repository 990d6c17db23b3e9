"""Time hmmlearn's forward algorithm on a sample of profiles and traces, in several processes at once.

Usage: hmm_forward.py MODELS.npz PROCESSES. The scaling implementation is the faster of hmmlearn's two.
"""

import json
import sys
import time
from multiprocessing import Pool

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from threadpoolctl import threadpool_limits


def score(path):
    arrays = dict(np.load(path))
    with threadpool_limits(1):
        start, cpu_start, scores = time.perf_counter(), time.process_time(), []
        for transitions, stationary in zip(arrays["transitions"], arrays["stationary"], strict=True):
            model = CategoricalHMM(len(transitions), implementation="scaling")
            model.transmat_, model.startprob_, model.emissionprob_ = (
                transitions,
                stationary,
                arrays["emissions"],
            )
            scores.append([model.score(sequence[:, None]) for sequence in arrays["sequences"]])
        return time.perf_counter() - start, time.process_time() - cpu_start, scores


if __name__ == "__main__":
    path, processes = sys.argv[1], int(sys.argv[2])
    with Pool(processes) as pool:
        seconds, cpu_seconds, scores = zip(*pool.map(score, [path] * processes), strict=True)
    print(json.dumps({"seconds": max(seconds), "cpu_seconds": sum(cpu_seconds), "scores": scores[0]}))
