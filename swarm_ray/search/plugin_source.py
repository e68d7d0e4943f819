"""A plug-in's code. It travels as text, so that workers need no copy of its file."""

import hashlib
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.files import storage


@dataclass(frozen=True)
class PluginSource:
    file: Path
    name: str
    code: bytes

    @classmethod
    def read(cls, algorithm: str) -> "PluginSource":
        """From `FILE.py:NAME`. The file is run at once, so that its faults show early."""
        file, _, name = algorithm.rpartition(":")
        try:
            with storage.local_copy(file) as copy:
                source = cls(Path(copy), name, Path(copy).read_bytes())
        except OSError as error:
            raise InputError(f"cannot read the algorithm's file {file}: {error.strerror}") from None
        source.load()
        return source

    def __str__(self) -> str:
        return f"{self.file.name}:{self.name}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.name.encode() + b":" + self.code).hexdigest()

    def load(self) -> Callable[..., Any]:
        """Run the file, once in each process, and return the class or function."""
        module_name = f"swarm_ray_plugin_{abs(hash((self.file, self.code))):x}"
        if module_name not in sys.modules:
            module = sys.modules[module_name] = ModuleType(module_name)
            module.__file__ = str(self.file)
            try:
                exec(compile(self.code, self.file, "exec"), vars(module))
            except Exception as error:
                del sys.modules[module_name]
                raise InputError(self.describe(error)) from error
        names = vars(sys.modules[module_name])
        if not callable(names.get(self.name)):
            hint = did_you_mean(self.name, names)
            raise InputError(f"{self.file} has no class or function {self.name!r}{hint}")
        return names[self.name]

    def describe(self, error: BaseException) -> str:
        """One line that points into the plug-in's file."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename).name == self.file.name]
        where = f", line {lines[-1]}" if lines else ""
        return f"{self}{where}: {type(error).__name__}: {error}"
