from swarm_ray.core import machine
from swarm_ray.engine.inline import InlineBackend
from swarm_ray.engine.tasks import Requirements


def test_threads_are_sized_by_the_lowest_limit_of_the_control_groups(tmp_path, monkeypatch):
    files = {
        "proc/self/cgroup": "4:memory:/old\n1:cpu:/\n0::/jobs/mine\n",
        "sys/fs/cgroup/jobs/mine/memory.max": "max\n",
        "sys/fs/cgroup/jobs/memory.max": "600\n",
        "sys/fs/cgroup/memory/old/memory.limit_in_bytes": "700\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    monkeypatch.setattr("swarm_ray.engine.inline.total_memory", machine.total_memory.__wrapped__)
    pool = InlineBackend(lambda: 8).pool(Requirements(releases_gil=True, memory=100))
    assert pool.layout(None).workers == 3
    (tmp_path / "sys/fs/cgroup/jobs/memory.max").write_text("max\n")
    assert machine.total_memory.__wrapped__() == 700
