"""Ray's Jobs REST API.

Ray's own client has no time-outs, and lets RAY_ADDRESS override the address that it is given.
"""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import requests

from swarm_ray.cluster.archive import pack
from swarm_ray.cluster.ticket import Ticket
from swarm_ray.errors import InputError, RunError, did_you_mean
from swarm_ray.files.storage import is_url, refuse_credentials

_TICKET_KEY = "swarm-ray/1"  # in a job's metadata; the number is the ticket's format
_GREETING_SECONDS = 5
_REQUEST_SECONDS = 60
_WHERE = "give the dashboard's address, such as http://HEAD:8265"


@dataclass(frozen=True)
class Job:
    ticket: Ticket
    state: str  # pending, running, succeeded, stopped or failed
    message: str  # Ray's own
    exit_status: int | None
    started: float  # seconds since 1970
    ended: float | None
    node_id: str | None

    @property
    def id(self) -> str:
        return self.ticket.id

    @property
    def is_active(self) -> bool:
        return self.state in ("pending", "running")


class JobsClient:
    """A cluster that has answered and has accepted our token."""

    def __init__(self, address: str) -> None:
        self.address = (address if is_url(address) else f"http://{address}").rstrip("/")
        refuse_credentials(self.address)
        if not self.address.startswith(("http://", "https://")):
            raise InputError(f"{address} is not an HTTP address; {_WHERE}")
        self._token = _read_token()
        try:
            greeting = self._request("GET", "version", timeout=_GREETING_SECONDS)
            self.ray_version: str = greeting.json()["ray_version"]
        except RunError as error:
            raise InputError(f"{error}; {_WHERE}") from None
        except (requests.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{self.address} is not a Ray cluster; {_WHERE}") from None

    def upload(self, name: str, members: Mapping[str, Path | str]) -> str:
        """Send files as one package, unless the cluster has one of that name. Returns its URI."""
        package = f"_ray_pkg_{name}.zip"
        if not self._request("GET", f"packages/gcs/{package}", may_fail=404).ok:
            with tempfile.TemporaryFile() as archive:
                pack(members, archive)
                archive.seek(0)
                self._request("PUT", f"packages/gcs/{package}", data=archive)
        return f"gcs://{package}"

    def start(self, ticket: Ticket, entrypoint: str, runtime_env: Mapping[str, Any]) -> None:
        request = {"submission_id": ticket.id, "entrypoint": entrypoint, "runtime_env": runtime_env}
        self._request("POST", "jobs/", json=request | {"metadata": {_TICKET_KEY: ticket.to_json()}})

    def jobs(self) -> list[Job]:
        """The swarm-ray jobs, oldest first."""
        listed = self._request("GET", "jobs/").json()
        return sorted(map(_as_job, filter(_is_ours, listed)), key=lambda job: job.started)

    def job(self, job_id: str) -> Job:
        response = self._request("GET", f"jobs/{quote(job_id, safe='')}", may_fail=404)
        if not response.ok or not _is_ours(response.json()):
            hint = did_you_mean(job_id, [job.id for job in self.jobs()])
            raise InputError(f"{self.address} has no swarm-ray job {job_id!r}{hint}")
        return _as_job(response.json())

    def log(self, job: Job) -> str:
        return str(self._request("GET", f"jobs/{quote(job.id)}/logs").json()["logs"])

    def stop(self, job: Job) -> None:
        self._request("POST", f"jobs/{quote(job.id)}/stop")

    def download(self, job: Job, name: str, target: IO[bytes]) -> bool:
        """Copy a file from the log folder of the job's node. False if Ray cannot find it."""
        query = {"node_id": job.node_id, "filename": name, "lines": -1}
        response = self._request("GET", "v0/logs/file", params=query, stream=True, may_fail=500)
        with self._plain_errors(), response:
            if response.ok:
                target.writelines(response.iter_content(2**20))
            elif "not found" not in response.text.lower():
                raise self._error(response)
        return response.ok

    def _request(
        self, method: str, path: str, *, may_fail: int | None = None, **arguments: Any
    ) -> requests.Response:
        arguments.setdefault("timeout", _REQUEST_SECONDS)
        with self._plain_errors():
            url = f"{self.address}/api/{path}"
            response = requests.request(method, url, auth=self._sign, **arguments)
        if response.status_code in (401, 403):
            raise InputError(self._refusal(response.status_code))
        if not response.ok and response.status_code != may_fail:
            raise self._error(response)
        return response

    def _error(self, response: requests.Response) -> RunError:
        reason = response.text.strip().rpartition("\n")[2][:200]
        return RunError(f"{self.address} answered {response.status_code} ({reason})")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _refusal(self, status: int) -> str:
        advice = "set RAY_AUTH_TOKEN, or RAY_AUTH_TOKEN_PATH, to the cluster's"
        if not self._token:
            return f"{self.address} needs a token; {advice}"
        if status == 401:  # Ray's answer to any token when it takes none
            return f"{self.address} takes no token; set RAY_AUTH_MODE=disabled to send none"
        return f"{self.address} refused the token; {advice}"

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except requests.exceptions.SSLError:
            raise RunError(f"no trusted TLS connection to {self.address}") from None
        except requests.RequestException:
            raise RunError(f"no answer from a Ray cluster at {self.address}") from None


def _read_token() -> str:
    """From the places where Ray looks, in its order."""
    if os.environ.get("RAY_AUTH_MODE", "").lower() == "disabled":
        return ""
    token = os.environ.get("RAY_AUTH_TOKEN", "")
    named = os.environ.get("RAY_AUTH_TOKEN_PATH")
    file = Path(named or Path.home() / ".ray" / "auth_token")
    if not token and (named or file.exists()):
        try:
            token = file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"cannot read the token in {file}: {error.strerror}") from None
    token = token.strip()
    if not (token.isascii() and token.isprintable()):  # else the HTTP library's error would show it
        raise InputError("the cluster's token must be one line of ASCII text")
    return token


def _is_ours(details: Mapping[str, Any]) -> bool:
    return bool(details["submission_id"]) and _TICKET_KEY in (details["metadata"] or {})


def _as_job(details: Mapping[str, Any]) -> Job:
    return Job(
        ticket=Ticket(**json.loads(details["metadata"][_TICKET_KEY])),
        state=details["status"].lower(),
        message=details["message"] or "",
        exit_status=details["driver_exit_code"],
        started=details["start_time"] / 1000,
        ended=details["end_time"] / 1000 if details["end_time"] else None,
        node_id=details["driver_node_id"],
    )
