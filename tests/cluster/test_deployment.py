import json
import os
import re
import subprocess
import tomllib

import pytest
import requests
import yaml

from tests.cluster.compose import compose_config
from tests.clusters import REPOSITORY, START_NODE, TEST_SETTINGS

# Fields of KubeRay's ray.io/v1 API, with their types. Pod templates have Kubernetes' own schema.
GROUP = {"rayStartParams": dict, "template": dict}
WORKERS = GROUP | {"groupName": str, "replicas": int, "minReplicas": int, "maxReplicas": int}
AUTOSCALER = {"version": str, "idleTimeoutSeconds": int, "securityContext": dict}
CLUSTER = {
    "rayVersion": str,
    "authOptions": dict,
    "enableInTreeAutoscaling": bool,
    "autoscalerOptions": dict,
    "headGroupSpec": dict,
    "workerGroupSpecs": list,
}
JOB = {
    "entrypoint": str,
    "runtimeEnvYAML": str,
    "shutdownAfterJobFinishes": bool,
    "ttlSecondsAfterFinished": int,
    "submitterPodTemplate": dict,
    "rayClusterSpec": dict,
}


def types(mapping):
    return {key: type(value) for key, value in mapping.items()}


def test_compose_refuses_to_start_without_a_token():
    refusal = compose_config({})
    assert refusal.returncode != 0 and "RAY_AUTH_TOKEN" in refusal.stderr


def test_compose_publishes_only_on_loopback_and_can_scale_its_workers():
    services = json.loads(compose_config({"RAY_AUTH_TOKEN": "hunter2"}).stdout)["services"]
    assert [port["host_ip"] for port in services["head"]["ports"]] == ["127.0.0.1"]
    assert not {"ports", "container_name", "hostname"} & services["worker"].keys()
    for service in services.values():
        assert int(service["shm_size"]) >= 0.3 * int(service["mem_limit"])
        assert "hunter2" not in json.dumps([service["command"], service["healthcheck"]])


def test_the_image_is_not_root_and_gets_the_files_that_it_needs():
    dockerfile = (REPOSITORY / "cluster" / "Dockerfile").read_text()
    assert re.findall(r"^USER (\S+)", dockerfile, re.MULTILINE) == ["1000"]
    allowed = re.findall(r"^!(\S+)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE)
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    copied = re.findall(r"^COPY \S+ (\S+)", dockerfile, re.MULTILINE)
    assert {project["readme"], *copied} <= set(allowed)
    assert re.search(r"/source\[(\w+)\]", dockerfile)[1] in project["optional-dependencies"]


def test_the_rayjob_fits_kuberays_fields_and_kubernetes_pod_schema():
    validator = pytest.importorskip("kubernetes_validate")
    job = yaml.safe_load((REPOSITORY / "cluster" / "rayjob.yaml").read_text())["spec"]
    cluster = job["rayClusterSpec"]
    head, (workers,) = cluster["headGroupSpec"], cluster["workerGroupSpecs"]
    assert list(map(types, [job, cluster, head, workers])) == [JOB, CLUSTER, GROUP, WORKERS]
    assert cluster["authOptions"] == {"mode": "token"}
    autoscaler = cluster["autoscalerOptions"]
    assert cluster["enableInTreeAutoscaling"] and types(autoscaler) == AUTOSCALER
    assert autoscaler["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert workers["minReplicas"] <= workers["replicas"] < workers["maxReplicas"]
    for group in (head, workers):
        assert set(types(group["rayStartParams"]).values()) <= {str}
    saving = int(yaml.safe_load(job["runtimeEnvYAML"])["env_vars"]["RAY_JOB_STOP_WAIT_TIME_S"])
    assert head["template"]["spec"]["terminationGracePeriodSeconds"] > saving
    for template in (job["submitterPodTemplate"], head["template"], workers["template"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}} | template
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        assert pod["spec"]["restartPolicy"] == "Never"
        assert pod["spec"]["containers"][0]["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        validator.validate(pod, "1.33", strict=True)
    pod["spec"]["containers"][0]["resource"] = {}
    with pytest.raises(validator.ValidationError):
        validator.validate(pod, "1.33", strict=True)


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.parametrize(("words", "cause"), [(["head"], "no token"), (["worker"], "HEAD_HOST")])
def test_a_node_does_not_start_without_a_token_or_a_head(words, cause, tmp_path):
    environment = {"PATH": TEST_SETTINGS["PATH"], "HOME": tmp_path, "NODE_IP": "127.0.0.2"}
    refusal = subprocess.run([START_NODE, *words], env=environment, capture_output=True, text=True)
    assert refusal.returncode == 2 and cause in refusal.stderr


@pytest.mark.cluster
class TestComposeCommandsOnSeparateHosts:
    def test_the_head_wants_a_token(self, cluster):
        assert requests.get(f"{cluster.url}/api/jobs/", timeout=60).status_code == 401

    def test_a_worker_offers_the_cpus_that_it_is_allowed(self, cluster, network):
        cpus = {n["node_ip"]: n["resources_total"].get("CPU", 0) for n in cluster.state("nodes")}
        assert (cpus[network.ips["head"]], cpus[network.ips["worker1"]]) == (0, 1)

    def test_starting_contacts_nothing_outside(self, cluster):
        # Two of Ray's processes always ask the kernel for a route, which sends nothing.
        assert max(cluster.unroutable_at_start.values()) <= 2
