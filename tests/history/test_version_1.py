"""A version 1 manifest keeps giving the same bytes.

Release 0.1.0 wrote the corpus and the manifests in `version_1/`. Never write them again with a later one.
"""

import hashlib
import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

RELEASED = Path(__file__).with_name("version_1")
SHA256 = {
    "generated-sessions.json": "49355cb68099dc3aae96741e07ec4faf9df1b3d3b55cef6c804faf5b6b4edc20",
    "imported-tokens.jsonl": "809d6a759e25b6be125599901b0d8d573399d13ed29ec0755fd18cd03a4ea440",
    "all-sessions.parquet": "996cdf0730b0ec0dbe3c77f125a4f140bcbf0f3682efafd8947a6d72146e8e1f",
    "blind-tokens.json": "85a5aa9c0395471bd8f67e3076eae74f26f11aa799c768f137c779b41270b09e",
    "blind-sessions.parquet": "041cbd643556c86a1ce4dafb5af84e3cd33a7acddef1a328ffdae2bc5b9a9ca2",
    "oracle.jsonl": "330931014fac4f5ca8ab7861f754ecdc9e9e3420520bb8b14a419e4deca713a5",
}


@pytest.fixture
def rebuild(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the manifests name their tokenizer by a relative path
    shutil.copy(RELEASED / "tokenizer.json", tmp_path)
    assert run("import", "corpus", RELEASED / "corpus", "--workspace", "released").code == 0
    shutil.copytree(RELEASED / "ontology", "released/ontology")

    def sha256(name):
        manifest = RELEASED / f"{name}.manifest.json"
        writer = json.loads(manifest.read_text())["writer"]
        if writer not in (None, f"pyarrow {version('pyarrow')}"):
            pytest.skip(f"Parquet's bytes are those of {writer}")
        done = run("build", "--from-manifest", manifest, "--out", name, "--workspace", "released")
        assert done.code == 0, done.err
        written = json.loads(Path(f"{name}.manifest.json").read_text())
        assert written | {"version": "0.1.0"} == json.loads(manifest.read_text())
        return hashlib.sha256(Path(name).read_bytes()).hexdigest()

    return sha256


@pytest.mark.parametrize("name", SHA256)
def test_a_released_manifest_gives_the_same_bytes(rebuild, name):
    assert rebuild(name) == SHA256[name]


@pytest.mark.parametrize("name", ["generated-sessions.json", "imported-tokens.jsonl"])
def test_the_bytes_are_the_same_when_the_index_is_worked_out_again(rebuild, name):
    shutil.rmtree("released/index")
    assert rebuild(name) == SHA256[name]
