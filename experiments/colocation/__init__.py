"""The experiments of Khazbak and Cao, "Deanonymizing Mobility Traces With Co-Location Information"."""

from experiments.colocation import curves, readings, revealed

EXPERIMENTS = {
    "colocation-fig4-5": revealed.p_metric,
    "colocation-fig6": revealed.meeting_map,
    "colocation-fig7": curves.gaussian,
    "colocation-fig8": curves.uniform,
    "colocation-fig9": curves.profiles,
    "colocation-fig10": curves.number_of_traces,
    "colocation-fig11": curves.observation_time,
    "colocation-friends": readings.among_friends,
    "colocation-readings": readings.other_readings,
}
