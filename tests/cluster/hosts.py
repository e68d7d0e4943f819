"""Separate hosts on one Linux machine: each has its own network, name, processes and disk.

They hang on one bridge, with no route beyond it. A host's namespaces end with its first process.
"""

import os
import secrets
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from tests.clusters import Service

SUBNET = f"10.213.{os.getpid() % 256}"  # so that two test runs on one machine hardly ever meet
NAMES = ("head", "worker1", "worker2", "slurm")

_NAMESPACES = ["--net", "--uts", "--mount", "--pid"]
_BOOT = """
hostname "$1" && ip link set lo up &&
mount --bind "$2" /etc/hosts && mount --bind /dev/null /etc/resolv.conf &&
mount -t tmpfs disk "$3" && mount -t tmpfs shm /dev/shm && echo booted && { sleep infinity & wait; }
"""
# As in docker-compose.yml.
_UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"]


def _ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


class Network:
    """This process is the laptop. At the path `disk`, it and each host see files of their own."""

    laptop_ip = f"{SUBNET}.1"

    def __init__(self, folder):
        self.folder = folder
        self.disk = folder / "disk"
        self.disk.mkdir()
        self.ips = {name: f"{SUBNET}.{number}" for number, name in enumerate(NAMES, start=2)}
        self.hosts_file = folder / "hosts"
        names = {"localhost": "127.0.0.1", "laptop": self.laptop_ip} | self.ips
        self.hosts_file.write_text("".join(f"{ip} {name}\n" for name, ip in names.items()))
        self.bridge = f"sr{secrets.token_hex(3)}"
        self.hosts = {}

    def boot(self, name):
        self.hosts[name] = Host(self, name)
        return self.hosts[name]

    def __enter__(self):
        _ip("link", "add", self.bridge, "up", "type", "bridge")
        _ip("address", "add", f"{self.laptop_ip}/24", "dev", self.bridge)
        return self

    def __exit__(self, *_):
        for host in list(self.hosts.values()):
            host.power_off()
        _ip("link", "delete", self.bridge)


class Host:
    def __init__(self, network, name):
        self.network, self.name, self.ip = network, name, network.ips[name]
        boot = ["setpriv", "--pdeathsig=KILL"]  # so that no host outlives a killed pytest
        boot += ["unshare", *_NAMESPACES, "--mount-proc", "--kill-child", "sh", "-c", _BOOT, "boot"]
        boot += [name, network.hosts_file, network.disk]
        self._init = Service(boot, os.environ, network.folder / f"{name}-boot.log")
        self._init.wait_until(lambda: "booted" in self._init.log.read_text(), f"{name} to boot")
        pid = str(psutil.Process(self._init.process.pid).children()[0].pid)
        self._namespace = Path(f"/proc/{pid}/ns/pid").readlink()
        self._enter = ["nsenter", f"--target={pid}", *_NAMESPACES]
        self._link = f"{network.bridge}-{NAMES.index(name)}"
        _ip("link", "add", self._link, "type", "veth", "peer", "name", "eth0", "netns", pid)
        _ip("link", "set", self._link, "up", "master", network.bridge)
        configure = f"ip address add {self.ip}/24 dev eth0 && ip link set eth0 up"
        subprocess.run([*self._enter, "sh", "-c", configure], check=True)
        self._services = []

    def command(self, *words):
        """The command line that runs `words` on this host."""
        return [*self._enter, *_UNPRIVILEGED, "env", f"--chdir={self.network.disk}", *words]

    def start(self, words, environment):
        log = self.network.folder / f"{self.name}-{len(self._services)}.log"
        self._services.append(Service(self.command(*words), environment, log))
        return self._services[-1]

    def run(self, words, environment=None):
        return subprocess.run(
            self.command(*words), env=environment, capture_output=True, text=True, timeout=200
        )

    def command_lines(self):
        """Of every process here. Ray's workers show their current task in theirs."""
        lines = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns" / "pid").readlink() == self._namespace:
                    lines.append((process / "cmdline").read_text().replace("\0", " "))
        return lines

    def unroutable_attempts(self):
        """How often a process here has asked for a route beyond the bridge."""
        names, values = self.run(["cat", "/proc/net/snmp"]).stdout.splitlines()[:2]
        return int(values.split()[names.split().index("OutNoRoutes")])

    def power_off(self):
        """The cable goes first, so that peers hear nothing, not even a closed connection."""
        _ip("link", "delete", self._link)
        for service in (self._init, *self._services):
            service.kill()
        del self.network.hosts[self.name]
