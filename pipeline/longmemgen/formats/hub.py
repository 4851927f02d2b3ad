"""Files of a dataset on the Hugging Face Hub, read by ranges at one fixed commit."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Self
from urllib.parse import unquote

from longmemgen.corpus.errors import BadInput, LongmemgenError

_RANGE = 8 << 20
_ADDRESS = re.compile(
    r"hf://(?:datasets/(?=[^/@]+/))?(?P<repo>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:convert/\w+|pr/\d+)|[^/]+))?(?:/(?P<path>.*))?",
    re.IGNORECASE,
)


@contextmanager
def hub_errors(subject: str) -> Iterator[None]:
    """Turn the client's failures into one message each."""
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    try:
        yield
    except errors.HFValidationError as error:
        raise BadInput(f"{subject}: {error}") from None
    except errors.GatedRepoError:
        raise BadInput(f"{subject} is gated. Accept its terms on the Hub, and set HF_TOKEN.") from None
    except errors.RevisionNotFoundError:
        raise BadInput(f"{subject}: the Hub has no such revision. Check the tag after the @.") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            raise BadInput(
                f"{subject} is not on the Hub, or is closed to you (HTTP {status}). Check the name, and set "
                "HF_TOKEN to a token that has access."
            ) from None
        cause = f"HTTP {status}: {error.server_message}" if error.server_message else f"HTTP {status}"
        raise LongmemgenError(f"{subject}: the Hub failed ({cause}). Run the command again.") from None
    except (httpx.HTTPError, errors.OfflineModeIsEnabled, errors.LocalEntryNotFoundError) as error:
        raise LongmemgenError(
            f"{subject}: the Hub cannot be reached ({error}). Check the connection and run the command again."
        ) from None


@dataclass(frozen=True)
class HubAddress:
    """`hf://[datasets/]OWNER/NAME[@REVISION][/PATH]`."""

    repo: str
    revision: str
    path: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _ADDRESS.fullmatch(text)):
            raise BadInput(f"{text} is not a dataset's address. Write hf://OWNER/NAME[@REVISION][/PATH].")
        return cls(match["repo"], unquote(match["revision"] or "main"), (match["path"] or "").strip("/"))

    def files(self) -> dict[str, "HubFile"]:
        """Every file of the repository by path, at the commit that the revision names now."""
        from huggingface_hub import HfApi, RepoFile

        api = HfApi()
        with hub_errors(f"hf://{self.repo}@{self.revision}"):
            commit = api.dataset_info(self.repo, revision=self.revision, timeout=30).sha or self.revision
            tree = api.list_repo_tree(self.repo, recursive=True, revision=commit, repo_type="dataset")
            return {
                entry.path: HubFile(self.repo, commit, entry.path, entry.size)
                for entry in tree
                if isinstance(entry, RepoFile)
            }


@dataclass(frozen=True)
class HubFile:
    repo: str
    commit: str
    path: str
    size: int

    def __str__(self) -> str:
        return f"hf://{self.repo}/{self.path}"

    def open(self, mode: Literal["rb"] = "rb", /) -> io.BufferedReader:
        return io.BufferedReader(_Ranges(self), _RANGE)

    def fetch(self, start: int, end: int) -> bytes:
        from huggingface_hub import hf_hub_url
        from huggingface_hub.utils import (  # type: ignore[attr-defined]
            build_hf_headers,
            hf_raise_for_status,
            http_backoff,
        )

        url = hf_hub_url(self.repo, self.path, repo_type="dataset", revision=self.commit)
        headers = {**build_hf_headers(), "Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        with hub_errors(str(self)):
            response = http_backoff("GET", url, headers=headers, timeout=60, follow_redirects=True)
            hf_raise_for_status(response)
        return response.content if response.status_code == 206 else response.content[start:end]


class _Ranges(io.RawIOBase):
    """A dropped connection costs one range, which the client asks for again, and not the whole stream."""

    def __init__(self, file: HubFile) -> None:
        self._file, self._at = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def readinto(self, target: Any) -> int:
        end = min(self._at + len(target), self._file.size)
        data = self._file.fetch(self._at, end) if end > self._at else b""
        target[: len(data)] = data
        self._at += len(data)
        return len(data)
