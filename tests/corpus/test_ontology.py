import csv
from collections import Counter

import pytest

from longmemgen.corpus.errors import BadInput
from longmemgen.corpus.ontology import Ontology
from tests.support.cli import SHARED, needs_shared

BEES = "attributes:\n  Hobbies/bees: their hives\n"


def load(workspace, content):
    (workspace / "ontology").mkdir()
    (workspace / "ontology/mine.yaml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return Ontology.load(workspace)


def test_the_shipped_ontology_has_164_described_attributes_in_five_categories():
    attributes = Ontology.load().attributes.values()
    assert len({each.description for each in attributes}) == len(attributes) == 164
    assert len({each.category for each in attributes}) == 5


@needs_shared
def test_the_names_are_the_papers():
    with (SHARED / "ontology.tsv").open(encoding="utf-8") as stream:
        published = Counter(row["attribute"] for row in csv.DictReader(stream, delimiter="\t"))
    assert Counter(each.name for each in Ontology.load().attributes.values()) == published


def test_attributes_of_one_name_conflict_and_conflict_goes_both_ways():
    ontology = Ontology.load()
    for path, attribute in ontology.attributes.items():
        namesakes = {other.path for other in ontology.attributes.values() if other.name == attribute.name}
        assert namesakes <= ontology.conflicts(path)
        assert all(path in ontology.conflicts(other) for other in ontology.conflicts(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_workspace_extends_the_ontology(tmp_path, encoding):
    text = f"{BEES}\nconflict_groups:\n  outdoors: [Hobbies/bees, Belongings/cars]\n"
    ontology = load(tmp_path, text.replace("\n", "\r\n").encode(encoding))
    assert len(ontology.attributes) == 165
    assert "Hobbies/bees" in ontology.conflicts("Belongings/cars")


def test_a_workspace_replaces_the_ontology(tmp_path):
    assert list(load(tmp_path, f"replace: true\n{BEES}").attributes) == ["Hobbies/bees"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("attributes:\n  bees: their hives\n", "Category/name"),
        (f"{BEES}  Hobbies/bees: again\n", "line 3.*twice"),
        (f"{BEES}conflict_groups:\n  x: [bees]\n", "full path"),
        ("atributes: {}\n", "atributes"),
        ("attributes: [unclosed\n", "line"),
        ("format_version: 2\n", "format_version"),
        ("replace: true\n", "no attributes"),
        ("a: &a [1]\nb: *a\n", "no aliases"),
        ("[" * 500, "8 deep"),
        ("#" * 2**21, "1 MB"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    with pytest.raises(BadInput, match=rf"mine\.yaml.*{cause}"):
        load(tmp_path, text)
