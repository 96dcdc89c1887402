"""Public data files, pinned to a commit and a checksum."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from absa_bench import UsageError, cache_folder

MIRROR = "ABSA_BENCH_MIRROR"


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str
    host: str = "https://raw.githubusercontent.com"

    def fetch(self, path: str, sha256: str) -> Path:
        """A file, from the mirror if it is there, or else downloaded once."""
        mirror = os.environ.get(MIRROR)
        file = Path(mirror, self.name, path).expanduser() if mirror else None
        if file is None or not file.is_file():
            file = self._download(path, sha256)
        if hashlib.sha256(file.read_bytes()).hexdigest() != sha256:
            raise UsageError(f"{file} has the wrong checksum; replace it with {self._url(path)}")
        return file

    def _url(self, path: str) -> str:
        return f"{self.host}/{self.name}/{self.commit}/{path}"

    def _download(self, path: str, sha256: str) -> Path:
        import pooch

        pooch.get_logger().setLevel("WARNING")
        name = f"{sha256[:16]}-{Path(path).name}"
        try:
            return Path(pooch.retrieve(self._url(path), sha256, name, cache_folder() / "fetched"))
        except (OSError, ValueError) as error:
            cause = "wrong checksum" if "SHA256" in str(error) else getattr(error, "strerror", None)
            raise UsageError(
                f"cannot download {self._url(path)} ({cause or type(error).__name__}). Without a network, set"
                f" {MIRROR} to a folder that holds it as {self.name}/{path}"
            ) from error
