"""One length of one split, built and audited: as JSON and Parquet, or as shared histories."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from longmemgen.audit.run import Audit, audit_file
from longmemgen.corpus.workspace import Workspace
from longmemgen.formats.files import whole_or_absent
from longmemgen.formats.longmemeval_writer import write_serialised
from longmemgen.history.build import build, serialised
from longmemgen.history.callbacks import OnProgress, OpenModel
from longmemgen.history.manifest import BuildManifest
from longmemgen.history.plan import make_plan
from longmemgen.history.settings import BuildSettings


@dataclass(frozen=True)
class Edition:
    config: str
    split: str
    json: str  # paths in the repository
    parquet: str | None  # shared histories have none
    manifest: BuildManifest
    audit: Audit
    sha256: dict[str, str]  # of its files, by path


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
        name = f"{config}_{split}" if self.has_splits else config
        json = f"shared/{name}.jsonl" if settings.shared else f"json/{name}.json"
        # The key of a blind file is never in the repository, not even until it is moved.
        out = self.private / Path(json).name if settings.blind else self.folder / json
        plan = make_plan(corpus, settings, self.progress, self.ask)
        manifest = build(corpus, out, settings, progress=self.progress, plan=plan)
        if self.progress:
            self.progress(f"Auditing {json}", 0, 1)
        audit, hashes = audit_file(out), {json: manifest.sha256}
        if settings.blind:
            (self.folder / json).parent.mkdir(exist_ok=True)
            shutil.move(out, self.folder / json)
        if parquet := None if settings.shared else f"data/{config}/{split}.parquet":
            with whole_or_absent(self.folder / parquet) as stream:
                hashes[parquet], _ = write_serialised(stream, serialised(plan, self.progress), "parquet")
        return Edition(config, split, json, parquet, manifest, audit, hashes)
