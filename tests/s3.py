"""A real S3 server: SeaweedFS."""

import json
import os
import secrets
import shutil
from contextlib import contextmanager
from unittest import mock

import pytest

from tests.clusters import Service, free_ports, is_listening

BUCKET = "bucket"


@contextmanager
def s3_server(folder, ip="127.0.0.1"):
    """Yields the environment variables that lead a client to a server with an empty bucket."""
    s3fs = pytest.importorskip("s3fs")
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS (weed); .ci/install-services installs it")
    key, secret = secrets.token_hex(8), secrets.token_hex(16)
    user = {"name": "test", "credentials": [{"accessKey": key, "secretKey": secret}]}
    users = folder / "users.json"
    users.write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=32"]
    command += ["-s3", f"-s3.ip.bind={ip}", f"-s3.config={users}", "-s3.port.iceberg=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    server = Service(command, os.environ, folder / "weed.log")
    variables = {
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_ENDPOINT_URL": f"http://{ip}:{ports['s3.port']}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    try:
        server.wait_until(lambda: is_listening(ip, ports["s3.port"]), "the S3 server")
        with mock.patch.dict(os.environ, variables):
            s3fs.S3FileSystem(skip_instance_cache=True).mkdir(BUCKET)
        yield variables
    finally:
        server.kill()
        # A cached client would lead the next server's tests to this one's address.
        s3fs.S3FileSystem.clear_instance_cache()
