import socket

import pytest

from swarm_ray.cluster import client
from swarm_ray.cluster.client import JobsClient
from swarm_ray.errors import InputError
from tests.clusters import free_port


def test_a_closed_port_is_named():
    address = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(InputError, match=f"no answer from a Ray cluster at {address}"):
        JobsClient(address)


def test_a_silent_port_is_given_up_on(monkeypatch):
    monkeypatch.setattr(client, "_GREETING_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match="8265"):
        JobsClient(f"127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.parametrize("answer", [(200, "<html>"), (200, "{}"), (200, "[]"), (404, "Not here")])
def test_another_kind_of_server_is_told_from_ray(server, answer):
    server.answer = answer
    with pytest.raises(InputError, match="give the dashboard's address"):
        JobsClient(server.address)


@pytest.mark.parametrize("address", ["ray://127.0.0.1:1", "http://[", "http://", "127.0.0.1:port"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="address"):
        JobsClient(address)


def test_a_password_in_the_address_is_neither_sent_nor_repeated(server):
    with pytest.raises(InputError, match="environment") as refusal:
        JobsClient(f"http://ann:hunter2@{server.address}")
    assert "hunter2" not in str(refusal.value) and not server.authorizations


def test_the_given_address_wins_over_rays_variables(server, monkeypatch):
    for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    assert JobsClient(server.address).ray_version == "2.61.0"


def test_the_token_is_sought_in_rays_order(server, monkeypatch, tmp_path):
    JobsClient(server.address)
    (tmp_path / ".ray").mkdir()
    (tmp_path / ".ray" / "auth_token").write_text("home\n")
    JobsClient(server.address)
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfnotepad\r\n")
    for name, value in [
        ("RAY_AUTH_TOKEN_PATH", str(tmp_path / "token")),
        ("RAY_AUTH_TOKEN", "variable"),
        ("RAY_AUTH_MODE", "disabled"),
    ]:
        monkeypatch.setenv(name, value)
        JobsClient(server.address)
    assert server.authorizations == [None, "Bearer home", "Bearer notepad", "Bearer variable", None]


def test_a_mangled_token_is_not_repeated(server, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "hunter2\nhunter3")
    with pytest.raises(InputError, match="one line") as refusal:
        JobsClient(server.address)
    assert "hunter" not in str(refusal.value)
