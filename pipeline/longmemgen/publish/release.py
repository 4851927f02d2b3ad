"""From a workspace to a tagged release, with every cheap reason to refuse it checked first."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.corpus.hashing import digest
from longmemgen.corpus.reviewed import review_figures
from longmemgen.corpus.workspace import Workspace
from longmemgen.history.callbacks import OnProgress, OpenModel
from longmemgen.history.manifest import notices
from longmemgen.history.mix import require_sources
from longmemgen.history.settings import BuildSettings
from longmemgen.ingest.batch import IMPORTS_KEY
from longmemgen.ingest.folders import files_in, replacing, scratch_folder
from longmemgen.ingest.restore import RELEASE_FOLDER
from longmemgen.ingest.snapshot import sha256_of
from longmemgen.publish import gates, remote, staging
from longmemgen.publish.card import Provenance, write_card
from longmemgen.publish.contents import Contents, gather, official_ids, vouchers
from longmemgen.publish.editions import Edition, EditionBuilder
from longmemgen.publish.ledger import Ledger, home
from longmemgen.publish.options import ReleaseOptions
from longmemgen.publish.sides import Sides, choose_sides
from longmemgen.publish.versions import RELEASE, Release, changes_since, read_release, require_later


@dataclass(frozen=True)
class Published:
    release: Release
    editions: list[Edition]
    commit: str | None  # None in a dry run
    keys: Path | None  # of a blind split


@dataclass(frozen=True)
class Publisher:
    workspace: Workspace
    options: ReleaseOptions
    settings: BuildSettings  # of every build, but for the length
    warn: Callable[[str], None]
    progress: OnProgress | None = None
    ask: OpenModel | None = None

    def publish(self) -> Published:
        options, workspace = self.options, self.workspace
        if not options.out:
            remote.require_token()
        everything = gather(workspace, self.settings.origin)
        require_sources(self.settings.shares, everything.sources())
        with self._folders() as (folder, scratch):
            ledger = Ledger.open(workspace)
            released = everything if options.blind else ledger.without_held_out(everything)
            provenance = self._provenance(released)
            if not options.allow_unreviewed:
                self._gate(gates.unreviewed(provenance.vouchers))
            target = None if options.out else self._open_repository()
            previous = target.previous if target else self._local_previous()
            require_later(options.version, previous)
            sides = choose_sides(released, options, self.settings.seed, ledger, previous)
            for caution in gates.cautions(everything, sides, provenance.imports, self.settings.shares):
                self.warn(caution)
            if sides.hidden and "test" in ledger.pins.values():
                self.warn(gates.BLIND_AGAIN)
            release = self._describe(sides.listing(ledger), previous)
            editions = self._build(folder, scratch, sides, ledger, release.canary)
            card = write_card(options, release, sides, editions, provenance)
            (folder / "README.md").write_bytes(card.encode())
            known = {name: sha256 for each in editions for name, sha256 in each.sha256.items()}
            files = {name: known.get(name) or sha256_of(folder / name) for name in files_in(folder)}
            release = release.model_copy(update={"files": files})
            (folder / RELEASE).write_bytes(release.model_dump_json(indent=1).encode() + b"\n")
            keys = self._keep_at_home(scratch / "private", ledger) if sides.hidden else None
            if target is None:
                return Published(release, editions, None, keys)
            # Before the upload, since one that is cut off may have shown some of it.
            ledger.after(sides.shown, sides.hidden).save(workspace)
            commit = remote.upload(target, folder, options.version, options.public)
            return Published(release, editions, commit, keys)

    @contextmanager
    def _folders(self) -> Iterator[tuple[Path, Path]]:
        """For the repository's files, and for scratch, which holds keys and so stays in the workspace."""
        with scratch_folder(self.workspace.root / ".publish") as scratch:  # also one release at a time
            if self.options.out:
                with replacing(self.options.out, RELEASE) as folder:
                    yield folder, scratch
            else:
                (scratch / "new").mkdir()
                yield scratch / "new", scratch

    def _open_repository(self) -> remote.Remote:
        remote.open_for_writing(self.options.repo)
        target = remote.inspect(self.options.repo, self.options.version)
        if target.private is False and not self.options.public:
            raise BadInput(f"{target.repo} is public. Pass --public to release there, or name another.")
        return target

    def _local_previous(self) -> Release | None:
        path = self.options.previous
        return read_release(path / RELEASE if path.is_dir() else path) if path else None

    def _provenance(self, released: Contents) -> Provenance:
        ids = released.item_ids()
        with self.workspace.store() as store:
            reviewed = vouchers(released.cases, official_ids(store))
            return Provenance(reviewed, review_figures(store, ids), store.meta(IMPORTS_KEY, []))

    def _gate(self, problem: str | None) -> None:
        if problem and not self.options.out:
            raise LongmemgenError(f"Nothing was released. {problem}")
        if problem:
            self.warn(f"This would block a real release. {problem}")

    def _build(self, folder: Path, scratch: Path, sides: Sides, ledger: Ledger, canary: str) -> list[Edition]:
        private = scratch / "private"
        staging.shared_index(self.workspace, scratch / "index", self.settings, self.progress)
        builder = EditionBuilder(folder, private, len(sides.splits) > 1, self.progress, self.ask)
        editions = []
        for contents, place in ((sides.shown, folder), (sides.hidden, private)):
            if contents is None:
                continue
            # The generation settings hold a seed, from which the held-out half could be written again.
            selection = contents.selection({} if sides.hidden or "test" in ledger.pins.values() else None)
            corpus, root = place / RELEASE_FOLDER, scratch / f"{place.name}-workspace"
            staged = staging.stage(self.workspace, selection, scratch / "index", corpus, root)
            # The longest come first, so that a pool that is too small shows at once.
            for length, split, settings in reversed(list(self._wanted(sides, ledger, place is private))):
                try:
                    editions.append(builder.build(staged, length, split, settings.changed(canary=canary)))
                except BadInput as error:
                    if not settings.shared:
                        raise
                    self.warn(f"There is no shared history for {length} / {split}. {error}")
                    continue
                self._gate(gates.audit_errors(editions[-1]))
            staging.add_index(staged, corpus, self.settings)
        editions.reverse()
        # Questions that are asked on the way are in the shared histories alone, so they are not missing.
        for name in dict.fromkeys(each.split for each in editions):
            lacking = [each.manifest.left_out for each in editions if each.split == name]
            lost = {key: why for key, why in lacking[-1].items() if all(key in each for each in lacking)}
            for line in notices(lost, ()):
                self.warn(line)
        return sorted(editions, key=lambda each: each.manifest.settings.blind)

    def _wanted(self, sides: Sides, ledger: Ledger, blind: bool) -> Iterator[tuple[str, str, BuildSettings]]:
        for name, length in self.options.lengths.items():
            for split, cases in sides.splits.items():
                settings = self.settings.changed(**{"preset": None, **length})
                if sides.is_blind(split) != blind or (blind and settings.oracle):
                    continue
                if blind:
                    settings = settings.changed(blind=True, seed=ledger.seed)
                elif len(cases) < len(sides.shown.cases):
                    settings = settings.changed(questions=[case.question.record.id for case in cases])
                yield name, split, settings
                if any(case.question.record.life for case in cases):
                    yield name, split, settings.changed(shared=True)

    def _describe(self, splits: dict[str, dict[str, str]], previous: Release | None) -> Release:
        questions = {name: key for each in splits.values() for name, key in each.items()}
        canary = f"longmemgen-canary-{uuid5(NAMESPACE_URL, digest(self.options.repo, questions))}"
        return Release(
            repo=self.options.repo,
            version=self.options.version,
            canary=previous.canary if previous else canary,
            changes=changes_since(previous, questions),
            splits=splits,
            blind=self.options.blind,
            files={},
        )

    def _keep_at_home(self, private: Path, ledger: Ledger) -> Path:
        """A dry run keeps the seed too, so that the real run gives the same files."""
        ledger.save(self.workspace)
        name = f"v{self.options.version}{'-dry-run' if self.options.out else ''}"
        keys = home(self.workspace) / self.options.repo / name
        shutil.rmtree(keys, ignore_errors=True)  # from a run that was never tagged
        return shutil.copytree(private, keys)
