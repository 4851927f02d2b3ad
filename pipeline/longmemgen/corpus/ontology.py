"""The attributes that backgrounds are written about, and which of them overlap."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, ValidationError

from longmemgen.corpus.errors import BadInput, describe
from longmemgen.corpus.records import Record, Text
from longmemgen.corpus.workspace import shipped

_MAX_BYTES = 1 << 20
_MAX_DEPTH = 8
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Attribute:
    path: str
    description: str

    @property
    def category(self) -> str:
        return self.path.split("/")[0]

    @property
    def name(self) -> str:
        return self.path.split("/")[-1]


class _File(Record):
    format_version: Literal[1] = 1
    replace: bool = False
    attributes: dict[Text, Text] = Field(default_factory=dict)
    conflict_groups: dict[Text, list[Text]] = Field(default_factory=dict)


@dataclass(frozen=True)
class Ontology:
    attributes: dict[str, Attribute]
    groups: dict[str, frozenset[str]]

    @classmethod
    def load(cls, workspace: Path | None = None) -> Self:
        """The shipped ontology, extended by the workspace's `ontology/*.yaml`, or replaced if one says so."""
        files = _read_folder(workspace / "ontology") if workspace else {}
        if not any(file.replace for file in files.values()):
            files = _read_folder(shipped("ontology")) | files
        attributes = {}
        for path, file in files.items():
            for name, description in file.attributes.items():
                if "/" not in name or not all(part.strip() for part in name.split("/")):
                    raise BadInput(f"{path}: write the attribute {name!r} as Category/name.")
                attributes[name] = Attribute(name, description)
        if not attributes:
            raise BadInput(f"{next(iter(files))} leaves no attributes. List some under `attributes`.")
        groups: dict[str, frozenset[str]] = {}
        for path, file in files.items():
            for group, members in file.conflict_groups.items():
                if unknown := [member for member in members if member not in attributes]:
                    raise BadInput(
                        f"{path}: the conflict group {group!r} names {unknown[0]!r}, which is no attribute. "
                        "Give its full path."
                    )
                groups[group] = groups.get(group, frozenset()).union(members)
        return cls(attributes, groups)

    def conflicts(self, path: str) -> frozenset[str]:
        """The attribute itself, and all that share a conflict group with it."""
        return frozenset({path}).union(*(group for group in self.groups.values() if path in group))


def _read_folder(folder: Path) -> dict[Path, _File]:
    paths = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))
    return {path: _read(path) for path in paths}


def _read(path: Path) -> _File:
    if path.stat().st_size > _MAX_BYTES:
        raise BadInput(f"{path} is larger than 1 MB. Split it into several files.")
    try:
        return _File.model_validate(_parse(path, path.read_bytes()) or {})
    except (yaml.YAMLError, ValueError) as error:
        cause = describe(error) if isinstance(error, ValidationError) else " ".join(str(error).split())
        raise BadInput(f"{path}: {cause}. Compare it with {shipped('ontology')}/attributes.yaml.") from None


def _parse(path: Path, raw: bytes) -> Any:
    depth = 0
    for event in yaml.parse(raw, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise BadInput(f"{path}, line {line}: use no aliases, and nest at most {_MAX_DEPTH} deep.")
    # PyYAML keeps the last of two equal keys without a word, which would lose an attribute.
    root = yaml.compose(raw, _Loader)
    if isinstance(root, yaml.MappingNode):
        for node in (root, *(value for _, value in root.value if isinstance(value, yaml.MappingNode))):
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise BadInput(f"{path}, line {key.start_mark.line + 1}: {key.value!r} is there twice.")
                seen.add(str(key.value))
    return yaml.load(raw, _Loader)
