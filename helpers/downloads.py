"""The data that case studies download. `downloads.sha256` pins every file."""

import os
import warnings
from contextlib import closing
from pathlib import Path

from helpers.numerics.progress import DownloadProgress

# In a notebook, pooch's progress bar asks for widgets. We do not use it.
with warnings.catch_warnings(action="ignore"):
    import pooch

CHECKSUMS = Path(__file__).with_suffix(".sha256")
GITHUB = "https://raw.githubusercontent.com"
ORIGINS = {
    "gold": f"{GITHUB}/natsunoyuki/Data_Science/"
    "6fed0c24e79569ddfe15f03a7ba136fdea69d562/gold/gold",
    "neurips": f"{GITHUB}/papercopilot/paperlists/"
    "33f9884e652f05a768d2f216534d7f1e446a0cf7/nips",
    "ud": f"{GITHUB}/UniversalDependencies/UD_Chinese-GSDSimp/"
    "eb3aed31ebb170897405ee5cd1db83a1a0b11864",
}


class DataUnavailable(RuntimeError):
    """A file is not on this machine, and could not be downloaded."""


def get_data_directory() -> Path:
    """`GENBOOK_DATA` if that is set, and otherwise a directory in the user's cache."""
    return Path(os.environ.get("GENBOOK_DATA") or pooch.os_cache("genbook")).expanduser()


def fetch(name: str) -> Path:
    """The directory of the data set `name`, after downloading any missing files."""
    if name not in ORIGINS:
        raise ValueError(f"name must be one of {list(ORIGINS)}, not {name!r}.")
    lines = (line.split() for line in CHECKSUMS.read_text(encoding="utf-8").splitlines())
    for checksum, file in lines:
        path = get_data_directory() / file
        if path.parent.name == name:
            fetch_file(f"{ORIGINS[name]}/{path.name}", checksum, path)
    return get_data_directory() / name


def fetch_file(url: str, checksum: str, path: Path) -> None:
    if path.is_file():
        # It may be the reader's own file under the same name, so it is not replaced.
        if pooch.file_hash(str(path)) != checksum:
            raise DataUnavailable(
                f"{path} differs from {url}. Move it away, and run again."
            )
        return
    pooch.get_logger().setLevel("WARNING")
    try:
        with closing(DownloadProgress(path.name)) as bar:
            pooch.retrieve(url, checksum, path.name, path.parent, progressbar=bar)
    except (OSError, ValueError) as error:
        if (response := getattr(error, "response", None)) is not None:
            response.close()  # pooch leaves the socket of an HTTP error open
        raise DataUnavailable(
            f"Could not download {url} ({type(error).__name__}). Fetch that file, save it "
            f"as {path}, and run again. GENBOOK_DATA can name another directory to look in."
        ) from error
