"""Small files in the forms that other tools write. Each stands for a kind."""

from pathlib import Path

CASES = Path(__file__).parents[1] / "cases"


def converted(run, name, folder):
    """A LoCoMo file of the cases, in LongMemEval's format."""
    out = folder / "converted.json"
    result = run("convert", "locomo", CASES / name, "--out", out)
    assert result.code == 0, result.err
    return out
