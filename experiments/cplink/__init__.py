"""The experiments of Ma, Ding, Peng, Yang and Wang, "CP-Link", IEEE TMC 2023."""

from experiments.cplink import comparison, inference, parameters, readings, regions, robustness

EXPERIMENTS = {
    "cplink-fig1": regions.compactness,
    "cplink-fig3": inference.sparsity,
    "cplink-fig4": inference.increment,
    "cplink-fig5": inference.hitting_ratio,
    "cplink-fig6": parameters.sensitivity,
    "cplink-fig7": comparison.methods,
    "cplink-fig7c": comparison.resolution,
    "cplink-fig7-noise": robustness.laplace_noise,
    "cplink-fig8": robustness.sparse_users,
    "cplink-table4": parameters.plus,
    "cplink-table5": robustness.spoilt_inference,
    "cplink-readings": readings.other_readings,
    "cplink-all-methods": comparison.all_tasks,
}
