from tests.builders import traces_of
from tracerisk.attacks.linkage.thinning import thin
from tracerisk.core.units import SECOND_US


def every(gap_s):
    return traces_of([*(("u", t, 1, 1) for t in range(1800, 7300, gap_s)), ("v", 7299, 1, 1)])


def test_dense_traces_keep_each_first_record_of_an_hour():
    assert (thin(every(60)).time_us // SECOND_US).tolist() == [1800, 3600, 7200, 7299]


def test_check_ins_stay_whole():
    for traces in every(300), traces_of([("u", 0, 1, 1)]):
        assert thin(traces) is traces


def test_rounded_times_do_not_pass_for_dense_gps():
    rounded = traces_of(
        [("few", 0, 1 + n / 99, 1) for n in range(40)] + [("many", 0, 2 + n / 999, 1) for n in range(1500)]
    )
    assert thin(rounded).counts.tolist() == [40, 500]
