from contextlib import ExitStack

import pytest

from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine import Engine, stop_ray
from swarm_ray.engine.on_ray.log_suppression import skip_replaced_warnings

skip_replaced_warnings()  # test modules import Ray before any engine does


@pytest.fixture(scope="package", autouse=True)
def one_ray_for_these_tests():
    yield
    stop_ray()


@pytest.fixture
def make_engine():
    with ExitStack() as engines:

        def make(backend="inline", checkpoint=None, on_notice=None, **options):
            options = EngineOptions(backend=backend, **{"workers": 2} | options)
            return engines.enter_context(Engine(options, checkpoint, on_notice))

        yield make


@pytest.fixture(params=["inline", pytest.param("ray", marks=pytest.mark.ray)])
def backend(request):
    return request.param
