"""The models' files in the user's cache. Once a model is there, the hub is never called."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers import network
from ragjudge_core.providers.embedded.catalog import Model, Progress
from ragjudge_core.settings import Settings

_FORMAT = 1  # Raise it when the graph changes, so that users' copies are built again.
_QUANTISED = "quantised-1.bin"  # A CRC-32, then the graph. Raise the 1 when quantising changes.
_CHECKSUMS = "checksums.txt"
_SETTINGS = ("config.json", "tokenizer.json")
_CHECKED = (*_SETTINGS, "model.onnx", "weights.bin")
_ORIGINAL = "model.safetensors"
_NO_HUB = (
    "Check your internet connection and proxy, or set HF_ENDPOINT to a mirror of huggingface.co. "
    "With no way out, run `ragjudge models FOLDER` on another machine, copy the folder here, and "
    "name it in RAGJUDGE_MODELS. An LLM judge needs no download."
)


def folder_of(model: Model, progress: Progress) -> Path:
    """Give the folder of a model's files, after fetching and converting them if need be."""
    root = Settings().models.expanduser()
    folder = root / f"{model.repo.replace('/', '--')}-{model.revision[:8]}-v{_FORMAT}"
    try:
        if not folder.exists():
            root.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.exists():  # Unless another process got there first.
                    _prepare(model, Path(f"{folder}.partial"), progress).rename(folder)
    except OSError as error:
        raise JudgeUnavailable(
            f"The {model.title} could not be saved in {root}: {error.strerror or error}. "
            "Free some space there, or set RAGJUDGE_MODELS to a folder that you can write to."
        ) from error
    return folder


def verify(folder: Path) -> None:
    """Check the files, since damaged weights load without complaint and give wrong scores."""
    found, recorded = _checksums(folder), (folder / _CHECKSUMS).read_text()
    if changed := set(found.splitlines()) ^ set(recorded.splitlines()):
        raise ValueError(f"{min(changed).partition(' ')[0]} is damaged")


def quantised(folder: Path) -> bytes:
    """Give the 8-bit graph. If it is missing or damaged, the checked weights make it again."""
    path = folder / _QUANTISED
    with suppress(OSError), path.open("rb") as file:
        checksum, saved = file.read(4), file.read()
        if checksum == zlib.crc32(saved).to_bytes(4):
            return saved
    from ragjudge_core.providers.embedded import graph  # It loads onnx, which is slow.

    made = graph.quantised(folder)
    with suppress(OSError), FileLock(f"{folder}.lock"):  # The folder may be read-only.
        (draft := path.with_suffix(".partial")).write_bytes(zlib.crc32(made).to_bytes(4) + made)
        draft.replace(path)
    return made


def _prepare(model: Model, folder: Path, progress: Progress) -> Path:
    from ragjudge_core.providers.embedded import graph  # It loads onnx, which is slow.

    folder.mkdir(exist_ok=True)
    download(model, folder, progress)
    progress(f"Preparing the {model.title}", None)
    if not model.graph:
        graph.convert(folder / _ORIGINAL, folder)
        (folder / _ORIGINAL).unlink()
    (folder / _CHECKSUMS).write_text(_checksums(folder))
    return folder


def download(model: Model, folder: Path, progress: Progress) -> None:
    """Fetch a model's files from the Hugging Face hub, or from the user's mirror of it."""
    import httpx

    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    headers = {"authorization": f"Bearer {key}"} if (key := os.environ.get("HF_TOKEN")) else {}
    line, received = f"Downloading the {model.title} ({model.megabytes} MB)", 0
    progress(line, 0.0)
    weights = {"model.onnx": model.graph} if model.graph else {_ORIGINAL: _ORIGINAL}
    limits = httpx.Timeout(300, connect=10)  # A mirror may fetch a whole file before it answers.
    options: dict[str, Any] = network.options(hub) | {"timeout": limits, "follow_redirects": True}
    try:
        for name, source in ({name: name for name in _SETTINGS} | weights).items():
            url = f"{hub}/{model.repo}/resolve/{model.revision}/{source}"
            with (
                httpx.stream("GET", url, headers=headers, **options) as response,
                (folder / name).open("wb") as file,
            ):
                for block in response.raise_for_status().iter_bytes(1 << 20):
                    received += file.write(block)
                    progress(line, min(received / (model.megabytes * 1e6), 1.0))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        network.raise_if_blocked(error, hub)
        cause = str(error).partition(" for url")[0].rstrip(".") or type(error).__name__
        raise JudgeUnavailable(
            f"The {model.title} ({model.repo}) could not be downloaded: {cause}. {_NO_HUB}"
        ) from error


def _checksums(folder: Path) -> str:
    """List each file's CRC-32, which finds accidental damage as fast as the file can be read."""
    lines = []
    for path in (folder / name for name in _CHECKED if (folder / name).exists()):
        checksum = 0
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
        lines.append(f"{path.name} {checksum:08x}\n")
    return "".join(lines)
