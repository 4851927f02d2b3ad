"""Files of a dataset on the Hugging Face Hub, read by ranges at one fixed commit."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Self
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
        """A dropped connection costs one range, which the client asks for again, and not the whole stream."""
        from huggingface_hub import HfFileSystem

        with hub_errors(str(self)):
            file = HfFileSystem(skip_instance_cache=True).open(
                f"datasets/{self.repo}@{self.commit}/{self.path}", mode, cache_type="none", size=self.size
            )
        # The Hub's errors are OSErrors, which a reader further up would take for damage to the file.
        file.cache.fetcher = hub_errors(str(self))(file.cache.fetcher)
        return io.BufferedReader(file, _RANGE)
