"""Joining an existing cluster, with a prompt and plain answer when that cannot work."""

import os
import socket
from urllib.parse import urlsplit

from swarm_ray.errors import InputError

ANSWER_SECONDS = 5
HTTP2_SETTINGS = 4  # the frame type with which Ray's gRPC servers greet a client


def check_address(address: str) -> None:
    """Ray itself retries a wrong address for minutes."""
    if address == "auto":
        return
    expected = "HOST:PORT of the head node (port 6379 by default), ray://HOST:PORT or auto"
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        raise InputError(f"the address {address!r} is not {expected}") from None
    if parts.scheme in ("http", "https"):
        raise InputError(f"an {parts.scheme}:// address is for `submit`; here, give {expected}")
    if not host or not port or parts.scheme not in ("", "ray"):
        raise InputError(f"the address {address!r} is not {expected}")
    try:
        with socket.create_connection((host, port), ANSWER_SECONDS) as connection:
            is_ray = _uses_tls() or connection.recv(9)[3:4] == bytes([HTTP2_SETTINGS])
        problem = None if is_ray else "something else answers there"
    except OSError as error:
        problem = str(error.strerror or error).lower()
    if problem:
        raise InputError(f"no Ray cluster at {address} ({problem}); give {expected}")
    if not parts.scheme and not _has_node_here(port):
        raise InputError(
            f"this machine is not a node of the cluster at {address}; "
            "run on a node, or use `swarm-ray submit` or a ray:// address"
        )


def explain(address: str, error: Exception) -> InputError:
    """The cause of a failed `ray.init`, in one line."""
    text = " ".join(f"{error} {error.__cause__ or ''}".split())
    if "authenticat" in f"{type(error).__name__} {text}".lower():
        return InputError(
            f"the cluster at {address} needs its token, and ours is missing or wrong; "
            "set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH"
        )
    if "version mismatch" in text.lower():
        return InputError(f"cannot join the cluster at {address}. {text} Use the same versions")
    return InputError(f"cannot join the cluster at {address}: {text[:300]}")


def _has_node_here(port: int) -> bool:
    import psutil

    processes = psutil.process_iter(["name", "cmdline"])
    raylets = [each.info["cmdline"] for each in processes if "raylet" in (each.info["name"] or "")]
    heads = [word for words in raylets for word in words or () if word.startswith("--gcs-address=")]
    return any(head.endswith(f":{port}") for head in heads)


def _uses_tls() -> bool:
    return os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true")
