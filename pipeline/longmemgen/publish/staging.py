"""A release is built from the very corpus that it ships, so that anyone can build it again."""

from pathlib import Path

from longmemgen.corpus.workspace import Workspace
from longmemgen.history.callbacks import OnProgress
from longmemgen.history.index import export_index, restore_index
from longmemgen.history.settings import BuildDefaults
from longmemgen.ingest import snapshot
from longmemgen.ingest.batch import importing
from longmemgen.ingest.sources import resolve
from longmemgen.publish.corpus import add_corpus


def shared_index(
    workspace: Workspace, folder: Path, settings: BuildDefaults, progress: OnProgress | None
) -> None:
    """Screen in the user's own workspace, where the result outlives this release."""
    export_index(workspace, folder, settings, progress)
    if settings.screen != "model":
        # Only a build that reads them prunes them to its pool, and they name held-out sessions.
        for path in folder.glob("verdicts-*"):
            path.unlink()


def stage(
    workspace: Workspace, selection: snapshot.Selection, index: Path, corpus: Path, root: Path
) -> Workspace:
    """Write the selection to `corpus`, and import that into a new workspace at `root`."""
    corpus.mkdir(parents=True)
    snapshot.write_snapshot(workspace, corpus, None, selection)
    with importing(root) as batch:
        add_corpus(batch, resolve(str(corpus)))
    staged = Workspace(root)
    restore_index(staged, index)
    return staged


def add_index(staged: Workspace, corpus: Path, settings: BuildDefaults) -> None:
    """Complete the snapshot with what the staged workspace's builds read."""
    export_index(staged, corpus / snapshot.INDEX, settings)
    snapshot.seal(
        corpus, snapshot.SnapshotManifest.model_validate_json((corpus / snapshot.MANIFEST).read_bytes())
    )
