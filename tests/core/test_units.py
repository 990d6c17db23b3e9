import pytest

from tracerisk import InputError
from tracerisk.core.units import Length, format_duration, parse_duration_us, parse_length, parse_share


def test_quantities_as_users_type_them():
    assert parse_length(" 1.5 KM", "x") == Length(1500)
    assert parse_length("0.01deg", "x") == Length(0.01, degrees=True)
    assert parse_duration_us("1.5h", "x") == 5_400_000_000
    assert format_duration(5_400_000_000) == "90min"
    assert parse_share("5%", "x") == parse_share(0.05, "x") == 0.05


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *((parse_length, text) for text in ("200", "-1m", "0m", "nanm", "1e99km", "1,5km")),
        *((parse_duration_us, text) for text in ("10", "10m", "0h", "1e30d")),
        *((parse_share, text) for text in ("5", "101%", "-1%", "nan", "")),
    ],
)
def test_a_bad_quantity_names_its_option(parse, text):
    with pytest.raises(InputError, match="--some-option needs"):
        parse(text, "--some-option")
