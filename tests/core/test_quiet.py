import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from swarm_ray.core.quiet import ignoring_warnings


@pytest.mark.filterwarnings("error")
def test_only_the_calling_thread_is_silenced():
    with ThreadPoolExecutor(1) as other, ignoring_warnings():
        warnings.warn("ours", stacklevel=1)
        assert isinstance(other.submit(warnings.warn, "the host's").exception(), UserWarning)


def test_blocks_that_overlap_on_two_threads_leave_the_filters_as_they_were():
    before, block = list(warnings.filters), ignoring_warnings()
    with ThreadPoolExecutor(1) as other:
        with ignoring_warnings():
            other.submit(block.__enter__).result()
        other.submit(block.__exit__, None, None, None).result()
    assert warnings.filters == before
