import pytest

from swarm_ray.cluster.versions import check_versions, installed_versions, own_requirements
from swarm_ray.errors import InputError


def test_this_installation_would_do_as_a_cluster():
    requirements = own_requirements()
    installed = installed_versions(requirements)
    assert {"python", "numpy"} <= installed.keys() and "pytest" not in installed
    check_versions(requirements, installed)


def test_each_old_or_missing_library_is_named():
    requirements = ["python>=4", "numpy>=1", "numba>=999", "no-such-library"]
    with pytest.raises(InputError) as refusal:
        check_versions(requirements, installed_versions(requirements))
    message = str(refusal.value)
    assert "python>=4 (it has 3." in message and "numba>=999 (it has 0." in message
    assert "no-such-library (it has none)" in message and "numpy" not in message


def test_a_library_for_another_system_is_not_asked_for():
    requirements = ["no-such-library; sys_platform == 'plan9'", "ray>=2.50"]
    with pytest.raises(InputError, match=r"cluster: ray>=2.50 \(it has 2.9.0\);"):
        check_versions(requirements, {"no-such-library": None, "ray": "2.9.0"})
