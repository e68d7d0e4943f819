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
            if _uses_tls() or connection.recv(9)[3:4] == bytes([HTTP2_SETTINGS]):
                return
        reason = "something else answers there"
    except OSError as error:
        reason = str(error.strerror or error).lower()
    raise InputError(f"no Ray cluster at {address} ({reason}); give {expected}")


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
    if "No node info found" in text:
        return InputError(
            f"this machine is not a node of the cluster at {address}; "
            "run on a node, or use `swarm-ray submit` or a ray:// address"
        )
    return InputError(f"cannot join the cluster at {address}: {text[:300]}")


def _uses_tls() -> bool:
    return os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true")
