"""One length of one split: built as JSON and Parquet, and audited."""

from dataclasses import dataclass
from pathlib import Path

from longmemgen.audit.run import Audit, audit_file
from longmemgen.corpus.workspace import Workspace
from longmemgen.formats.files import whole_or_absent
from longmemgen.formats.longmemeval_writer import write_serialised
from longmemgen.formats.sidecars import beside
from longmemgen.history.build import build, serialised
from longmemgen.history.index import OnProgress, OpenModel
from longmemgen.history.manifest import BuildManifest
from longmemgen.history.plan import make_plan
from longmemgen.history.settings import BuildSettings


@dataclass(frozen=True)
class Edition:
    config: str
    split: str
    json: str  # paths in the repository
    parquet: str
    manifest: BuildManifest
    audit: Audit
    sha256: dict[str, str]  # of both files, by path


@dataclass(frozen=True)
class EditionBuilder:
    folder: Path  # the repository
    private: Path  # for what a blind edition keeps at home
    has_splits: bool
    progress: OnProgress | None
    ask: OpenModel | None

    def build(self, corpus: Workspace, length: str, split: str, settings: BuildSettings) -> Edition:
        # The splits of one config must have the same columns, and a blind split has fewer.
        config = f"{length}_blind" if settings.blind else length
        json = f"json/{config}_{split}.json" if self.has_splits else f"json/{config}.json"
        parquet = f"data/{config}/{split}.parquet"
        plan = make_plan(corpus, settings, self.progress, self.ask)
        manifest = build(corpus, self.folder / json, settings, progress=self.progress, plan=plan)
        if self.progress:
            self.progress(f"Auditing {json}", 0, 1)
        audit = audit_file(self.folder / json)
        with whole_or_absent(self.folder / parquet) as stream:
            sha256, _ = write_serialised(
                stream, serialised(plan, self.progress), "parquet", layout=settings.layout
            )
        if settings.blind:
            for sidecar in (beside(self.folder / json, "key"), beside(self.folder / json, "manifest")):
                sidecar.replace(self.private / sidecar.name)
        return Edition(
            config, split, json, parquet, manifest, audit, {json: manifest.sha256, parquet: sha256}
        )
