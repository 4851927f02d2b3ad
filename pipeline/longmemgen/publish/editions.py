"""One length of one split: built as JSON and Parquet, and audited."""

from dataclasses import dataclass
from pathlib import Path

from longmemgen.audit.run import Audit, audit_file
from longmemgen.corpus.workspace import Workspace
from longmemgen.formats.sidecars import beside
from longmemgen.history.build import build
from longmemgen.history.index import OpenModel, Progress
from longmemgen.history.manifest import Manifest
from longmemgen.history.settings import Settings


@dataclass(frozen=True)
class Edition:
    config: str
    split: str
    json: str  # paths in the repository
    parquet: str
    manifest: Manifest
    audit: Audit


@dataclass(frozen=True)
class Press:
    folder: Path  # the repository
    private: Path  # for what a blind edition keeps at home
    has_splits: bool
    progress: Progress | None
    ask: OpenModel | None

    def edition(self, corpus: Workspace, length: str, split: str, settings: Settings) -> Edition:
        # The splits of one config must have the same columns, and a blind split has fewer.
        config = f"{length}_blind" if settings.blind else length
        json = f"json/{config}_{split}.json" if self.has_splits else f"json/{config}.json"
        parquet = f"data/{config}/{split}.parquet"
        manifest = build(corpus, self.folder / json, settings, progress=self.progress, ask=self.ask)
        if self.progress:
            self.progress(f"Auditing {json}", 0, 1)
        audit = audit_file(self.folder / json)
        build(corpus, self.folder / parquet, settings, progress=self.progress, ask=self.ask)
        for sidecar in (self.folder / parquet).parent.glob("*.json"):
            sidecar.unlink()
        if settings.blind:
            for sidecar in (beside(self.folder / json, "key"), beside(self.folder / json, "manifest")):
                sidecar.replace(self.private / sidecar.name)
        return Edition(config, split, json, parquet, manifest, audit)
