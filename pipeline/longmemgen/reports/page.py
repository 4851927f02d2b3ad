"""Self-contained HTML reports: one file with no script and nothing to fetch. All text is escaped."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from longmemgen import __version__
from longmemgen.formats.files import whole_or_absent
from longmemgen.reports.table import Table

# The Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, SKY, PINK = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"
GREY = "#9aa3ad"
_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a label such as "$5 or $6" is not a formula
}
_UNNEEDED = re.compile(r"\A.*?(?=<svg)|<metadata>.*?</metadata>| xmlns(?::\w+)?=\"[^\"]*\"", re.DOTALL)


@dataclass(frozen=True)
class Folded:
    """A table cell that shows `summary`, and `lines` on a click."""

    summary: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Badge:
    """A table cell in colour. `tone` is "good", "warning" or "error"."""

    text: str
    tone: str


@dataclass(frozen=True)
class Link:
    """A table cell that opens the section with this anchor."""

    text: str
    anchor: str


@dataclass(frozen=True)
class Tiles:
    """Headline figures, by label."""

    figures: dict[str, str]


@dataclass(frozen=True)
class Plot:
    caption: str
    svg: Markup
    wide: bool


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[str | Table | Tiles | Plot]  # a string is a paragraph
    anchor: str | None = None  # with one, it is a page of its own, which a link opens


def plot(caption: str, draw: Callable[[Axes], object], *, wide: bool = False, height: float = 3.0) -> Plot:
    """Call `draw` on fresh axes. Plots that are not `wide` stand two to a row."""
    with matplotlib.rc_context({**_STYLE, "svg.hashsalt": caption}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        figure = Figure(figsize=(10.4 if wide else 5.1, height), layout="constrained")
        draw(figure.subplots())
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return Plot(caption, Markup(_UNNEEDED.sub("", svg.getvalue())), wide)


def write_report(path: Path, title: str, sections: Sequence[Section]) -> None:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["kind"] = lambda value: type(value).__name__
    template = environment.from_string(files(__package__).joinpath("report.html.j2").read_text("utf-8"))
    page = template.render(title=title, sections=sections, version=__version__)
    with whole_or_absent(path) as stream:
        stream.write(page.encode(errors="replace"))
