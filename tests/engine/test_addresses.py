"""Addresses where there is no cluster. Trying one ends a local Ray, so these tests come first."""

import contextlib
import socket
import threading

import pytest

from swarm_ray.errors import InputError
from tests.clusters import free_port


@contextlib.contextmanager
def server(greeting):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        if greeting:
            threading.Thread(target=lambda: listener.accept()[0].sendall(greeting)).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("greeting", [None, b"SSH-2.0-OpenSSH\r\n"])
def test_a_port_where_no_ray_listens(make_engine, monkeypatch, greeting):
    monkeypatch.setattr("swarm_ray.engine.on_ray.cluster.ANSWER_SECONDS", 0.2)
    with (
        server(greeting) as address,
        pytest.raises(InputError, match=f"no Ray cluster at {address}"),
    ):
        make_engine("auto", address=address).map(abs, [1])


def test_a_machine_that_is_no_node_of_the_cluster(make_engine):
    grpc_greeting = bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
    with server(grpc_greeting) as address, pytest.raises(InputError, match="is not a node"):
        make_engine("auto", address=address).map(abs, [1])


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("127.0.0.1:{}", "connection refused"),
        ("ray://127.0.0.1:{}", "connection refused"),
        ("http://127.0.0.1:{}", "is for `submit`"),
        ("127.0.0.1", "is not HOST:PORT"),
        ("127.0.0.1:port", "is not HOST:PORT"),
    ],
)
def test_a_wrong_address(make_engine, address, message):
    with pytest.raises(InputError, match=message):
        make_engine("auto", address=address.format(free_port())).map(abs, [1])
