import polars as pl

from experiments.__main__ import main
from experiments.cplink import EXPERIMENTS
from tests.attacks.linkage.towns import along_a_road
from tracerisk.attacks.linkage.methods import METHODS


def test_every_experiment_runs_on_the_synthetic_city(tmp_path):
    main(["cplink", "--out", str(tmp_path)])
    totals = {path.stem: pl.read_csv(path) for path in tmp_path.glob("*.csv")}
    assert set(totals) == set(EXPERIMENTS)
    assert not any({"user", "lat", "lon"} & set(table.columns) for table in totals.values())
    assert totals["cplink-all-methods"]["method"].to_list() == list(METHODS)
    # Table 5 builds CP-Link from its steps. Without noise it must be CP-Link.
    unspoilt, usual = totals["cplink-table5"].row(0, named=True), totals["cplink-table4"].row(1, named=True)
    assert (unspoilt["top_1"], unspoilt["auc"]) == (usual["top_1"], usual["auc"])


def test_the_increment_on_a_users_own_files(tmp_path):
    # Only u gains a place: one record, to add to their two.
    along_a_road(u=[1, 2], v=[1, 2, 3], w=[1, 2, 3]).to_frame().write_csv(data := tmp_path / "data.csv")
    (pairs := tmp_path / "pairs.csv").write_text("a,b\nu,u\n")
    main(["cplink-fig4", "--link", str(data), str(data), str(pairs), "--out", str(tmp_path)])
    shares = pl.read_csv(tmp_path / "cplink-fig4.csv").select("per_user", "gainers", "overall")
    assert shares.row(0) == (0.1667, 0.3333, 0.125)
