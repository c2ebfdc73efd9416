"""What an s3Uri may name: an object in S3, a stored dataset, or for a command a path."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from ragjudge_core.datasets.limits import MAX_FILE, MB
from ragjudge_core.errors import UserError, needs_extra
from ragjudge_core.providers import network
from ragjudge_core.settings import Settings, listed
from ragjudge_core.store import Store
from ragjudge_core.whole_files import replacing

SCHEME = "s3://"
URI = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/(.*))?")


HERE = "ragjudge://"


class Locations:
    def __init__(self, store: Store, folder: Path | None = None) -> None:
        """Resolve paths from `folder`. Without one, paths are refused."""
        self._store = store
        self._folder = folder

    def check_input(self, uri: str) -> str | None:
        """Check that an input can be used, and return its id if it is a stored dataset."""
        if uri.startswith(HERE):
            wanted = uri.removeprefix(HERE)
            for dataset in self._store.datasets.listed():
                if wanted in (dataset.id, dataset.name):
                    return dataset.id
            raise UserError(f"No stored dataset has the id or name “{wanted}”. Upload it first.")
        if uri.startswith(SCHEME):
            if not _locate(uri)[1] or uri.endswith("/"):
                raise UserError(f"{uri} is a folder. Name the file in it.")
        else:
            with self._local_path(uri, f"{HERE}DATASET", "read") as path:
                path.open("rb").close()
        return None

    def check_output(self, uri: str) -> None:
        if uri.startswith(SCHEME):
            _locate(uri)
        elif uri != HERE:
            with self._local_path(uri, f"just {HERE} to write no files", "written") as path:
                path.mkdir(parents=True, exist_ok=True)
                TemporaryFile(dir=path).close()

    @contextmanager
    def opened(self, uri: str) -> Iterator[BinaryIO]:
        if uri.startswith(SCHEME):
            with TemporaryFile() as copy:
                _download(uri, copy)
                yield copy
        else:
            with self._local_path(uri, f"{HERE}DATASET", "read") as path, path.open("rb") as file:
                yield file

    def write(self, uri: str, key: str, file: BinaryIO) -> str:
        """Write a file under `uri`, and return its full location."""
        if uri.startswith(SCHEME):
            _upload(whole := f"{uri.rstrip('/')}/{key}", file)
            return whole
        with self._local_path(uri, HERE, "written") as folder:
            path = folder / key.replace(":", "-")  # Windows has no colons in names.
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as out:
                shutil.copyfileobj(file, out)
        return str(path)

    @contextmanager
    def _local_path(self, uri: str, instead: str, verb: str) -> Iterator[Path]:
        if self._folder is None or "://" in uri:
            paths = "a path, " if self._folder else ""
            raise UserError(f"{uri} cannot be used. Give s3://BUCKET/KEY, {paths}or {instead}.")
        path = self._folder / uri
        try:
            yield path
        except OSError as error:
            raise UserError(f"{path} cannot be {verb}: {error.strerror}.") from None


def _locate(uri: str) -> tuple[str, str]:
    """Split a URI into its bucket and key, and refuse a bucket that is not allowed."""
    found = URI.fullmatch(uri)
    # A proxy that tidies paths would take .. into another bucket.
    if not found or ".." in uri.split("/"):
        raise UserError(f"{uri} should read s3://BUCKET/KEY.")
    if found[1] not in listed(Settings().s3_buckets):
        raise UserError(
            f"The bucket {found[1]} is not allowed. The operator can add it to RAGJUDGE_S3_BUCKETS."
        )
    if not find_spec("boto3"):
        raise UserError(needs_extra("S3", "aws"))
    return found[1], found[2] or ""


def _download(uri: str, file: BinaryIO) -> None:
    bucket, key = _locate(uri)
    with _client(f"{uri} cannot be read") as client:
        found = client.get_object(Bucket=bucket, Key=key)
        with closing(found["Body"]) as body:
            if found["ContentLength"] > MAX_FILE:
                raise UserError(f"{uri} is over the limit of {MAX_FILE // MB} MB. Split it.")
            shutil.copyfileobj(body, file, MB)


def _upload(uri: str, file: BinaryIO) -> None:
    bucket, key = _locate(uri)
    with _client(f"{uri} cannot be written") as client:
        client.put_object(Bucket=bucket, Key=key, Body=file)


@contextmanager
def _client(failure: str) -> Iterator[Any]:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    url = ""
    try:
        session = boto3.Session()
        url = session.client("s3").meta.endpoint_url
        proxies = {url.partition(":")[0]: proxy} if (proxy := network.proxy_for(url)) else {}
        config = Config(connect_timeout=10, retries={"mode": "standard"}, proxies=proxies)
        with closing(session.client("s3", config=config, verify=network.bundle_file())) as client:
            yield client
    except (BotoCoreError, ClientError) as error:
        network.raise_if_blocked(error, url)
        raise UserError(f"{failure}: {str(error).rstrip('.')}.") from None
