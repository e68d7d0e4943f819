"""Ray's token authentication, which newer versions turn on by default and older ones do not."""

import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

MODE = "RAY_AUTH_MODE"


def found_token() -> dict[str, str]:
    """The variable that gives the user's token, also to a process with another home folder."""
    for name in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"):
        if os.environ.get(name):
            return {name: os.environ[name]}
    file = Path.home() / ".ray" / "auth_token"
    return {"RAY_AUTH_TOKEN_PATH": str(file)} if os.access(file, os.R_OK) else {}


def require_token() -> None:
    """Without a token of the user's, Ray would write a new one into their home folder."""
    if not found_token():
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    set_mode("token")


def offer_token() -> None:
    """Send the user's token to a cluster, unless they have said that it takes none."""
    if MODE not in os.environ and found_token():
        set_mode("token")


def set_mode(mode: str | None) -> None:
    """None leaves it to Ray. Call it only while this process is not connected."""
    if os.environ.get(MODE) == mode:
        return
    if mode is None:
        del os.environ[MODE]
    else:
        os.environ[MODE] = mode
    # Ray reads the variable as it is imported, and has no public way to read it again. If a version
    # lacks this private one, no token is sent, and the connection is refused.
    with suppress(KeyError, AttributeError, TypeError):
        sys.modules["ray"]._config.initialize("")
