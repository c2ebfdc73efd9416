"""Converted models are kept in the user's cache. Once one is there, the hub is never called."""

import shutil
import zlib
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers.embedded.catalog import Model, Progress
from ragjudge_core.providers.embedded.download import SETTINGS, download
from ragjudge_core.providers.embedded.encoder import Encoder
from ragjudge_core.settings import Settings

_FORMAT = 1  # Raise this when the graph changes, so that users' copies are built again.
_QUANTISED = "quantised-1.bin"  # A CRC-32, then the graph. Raise the 1 when quantising changes.
_CHECKSUMS = "checksums.txt"
_CHECKED = (*SETTINGS, "model.onnx", "weights.bin")


def load(model: Model, kind: type[Encoder], progress: Progress) -> Encoder:
    root = Settings().models.expanduser()
    folder = root / f"{model.repo.replace('/', '--')}-{model.revision[:8]}-v{_FORMAT}"
    try:
        if not folder.exists():
            _prepare(model, folder, progress)
    except OSError as error:
        raise JudgeUnavailable(
            f"The {model.title} could not be saved in {root}: {error.strerror or error}. "
            "Free some space there, or set RAGJUDGE_MODELS to a folder that you can write to."
        ) from error
    try:
        _verify(folder)
        return kind(folder, _quantised(folder) if model.quantise else None)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise JudgeUnavailable(
            f"The {model.title} could not be loaded: {error}. Delete {folder} and try again."
        ) from error


def _prepare(model: Model, folder: Path, progress: Progress) -> None:
    from ragjudge_core.providers.embedded.convert import convert

    source = download(model, progress)
    progress(f"Preparing the {model.title}", None)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.exists():  # Another process got there first.
            return
        partial = Path(f"{folder}.partial")
        partial.mkdir(exist_ok=True)
        if model.graph:
            shutil.copyfile(source / model.graph, partial / "model.onnx")
        else:
            convert(source, partial)
        for name in SETTINGS:
            shutil.copyfile(source / name, partial / name)
        (partial / _CHECKSUMS).write_text(_checksums(partial))
        partial.rename(folder)


def _verify(folder: Path) -> None:
    """Check the files, since damaged weights load without complaint and give wrong scores."""
    found, recorded = _checksums(folder), (folder / _CHECKSUMS).read_text()
    if changed := set(found.splitlines()) ^ set(recorded.splitlines()):
        raise ValueError(f"{min(changed).partition(' ')[0]} is damaged")


def _quantised(folder: Path) -> bytes:
    """Give the 8-bit graph. If it is missing or damaged, the checked weights make it again."""
    path = folder / _QUANTISED
    with suppress(OSError), path.open("rb") as file:
        checksum, graph = file.read(4), file.read()
        if checksum == zlib.crc32(graph).to_bytes(4):
            return graph
    from ragjudge_core.providers.embedded.quantise import quantised

    graph = quantised(folder)
    with suppress(OSError), FileLock(f"{folder}.lock"):  # The folder may be read-only.
        (draft := path.with_suffix(".partial")).write_bytes(zlib.crc32(graph).to_bytes(4) + graph)
        draft.replace(path)
    return graph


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
