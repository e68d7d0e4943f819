import pytest
from pydantic import ValidationError

from swarm_ray.config.engine import EngineOptions


@pytest.mark.parametrize(
    ("given", "seconds"), [("90s", 90), ("10m", 600), ("1.5H", 5400), ("45", 45), (2, 2)]
)
def test_durations(given, seconds):
    assert EngineOptions(time_limit=given).time_limit == seconds


@pytest.mark.parametrize("given", ["soon", "10ms", "-1m", "0s", "nan", ""])
def test_what_is_no_duration(given):
    with pytest.raises(ValidationError):
        EngineOptions(time_limit=given)
