"""What a release is to hold."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from longmemgen.corpus.errors import BadInput

STANDARD_LENGTHS = ("oracle", "s", "m")
_REPO = re.compile(r"(?!.*(?:--|\.\.|\.git$))\w(?:[\w.-]{0,94}\w)?/\w(?:[\w.-]{0,94}\w)?", re.ASCII)
_LICENCE = re.compile(r"[a-z0-9][a-z0-9.+-]{0,63}")


Lengths = dict[str, dict[str, str | int]]  # the settings of each length, by the name of its config


@dataclass(frozen=True)
class ReleaseOptions:
    repo: str
    version: str
    lengths: Lengths
    test_share: float | None = None
    blind: bool = False
    public: bool = False
    allow_unreviewed: bool = False
    licence: str = "cc-by-4.0"
    out: Path | None = None  # of a dry run
    previous: Path | None = None  # an earlier release's folder, which a dry run compares with

    def __post_init__(self) -> None:
        if not _REPO.fullmatch(self.repo):
            raise BadInput(
                f"{self.repo[:100]!r} is not a repository's name. Write OWNER/NAME in letters, digits, "
                "'-', '_' and '.'; with make, REPO=owner/name."
            )
        if not _LICENCE.fullmatch(self.licence):
            raise BadInput(f"{self.licence[:70]!r} is not a licence's id. Give one like --license mit.")
        if self.test_share is not None and not 0 < self.test_share < 1:
            raise BadInput("--test-share must lie between 0 and 1, like 0.5.")
        if self.blind and self.test_share is None:
            raise BadInput("--blind hides a test split. Say how large, like --test-share 0.5.")
        if self.blind and self.lengths.keys() == {"oracle"}:
            raise BadInput("A blind test split has no oracle config. Add another length, like --preset s.")


def lengths(presets: Iterable[str], sessions: Iterable[int], tokens: Iterable[int]) -> Lengths:
    """No preset means all three standard ones, and "none" means none of them."""
    named = {name for text in presets for name in re.findall(r"[^\s,]+", text.lower())}
    if unknown := sorted(named - {*STANDARD_LENGTHS, "none"}):
        raise BadInput(f"{unknown[0][:60]!r} is not a preset. Give --preset oracle, s, m or none.")
    chosen: Lengths = {name: {"preset": name} for name in STANDARD_LENGTHS if name in named or not named}
    for unit, counts in (("sessions", sessions), ("tokens", tokens)):
        chosen |= {f"{unit}_{count}": {unit: count} for count in sorted(counts)}
    if not chosen:
        raise BadInput("--preset none leaves nothing to release. Add --sessions N or --tokens N.")
    return chosen
