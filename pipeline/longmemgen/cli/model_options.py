"""Flags of the commands that call a model. Pass them to `ClientSettings.load` under their own names."""

from typing import Annotated

import typer

_PANEL = "Model"

BaseUrlOption = Annotated[
    list[str] | None,
    typer.Option(
        "--base-url",
        metavar="URL",
        help="An OpenAI-compatible server; repeat it to share the load. Default: OPENAI_BASE_URL, "
        "longmemgen.toml, then http://127.0.0.1:8000/v1. The key is OPENAI_API_KEY.",
        rich_help_panel=_PANEL,
    ),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        help="The model's name on the server. Default: OPENAI_MODEL, longmemgen.toml, then Llama 3.3 70B.",
        rich_help_panel=_PANEL,
    ),
]
ConcurrencyOption = Annotated[
    int | None,
    typer.Option(
        "--concurrency",
        min=1,
        help="Requests at once. Default: what suits the server.",
        rich_help_panel=_PANEL,
    ),
]
TimeoutOption = Annotated[
    float | None,
    typer.Option(
        "--timeout",
        help="Seconds to wait for a reply. Default: 600, or 1800 on a CPU server.",
        rich_help_panel=_PANEL,
    ),
]
MaxTokensOption = Annotated[
    int | None,
    typer.Option(
        "--max-tokens",
        min=0,
        help="Stop before the tokens spent, earlier runs included, pass this.",
        rich_help_panel=_PANEL,
    ),
]
MaxCostOption = Annotated[
    float | None,
    typer.Option(
        "--max-cost",
        min=0,
        help="The same for money, at the prices in longmemgen.toml.",
        rich_help_panel=_PANEL,
    ),
]
DaskOption = Annotated[
    str | None,
    typer.Option(
        "--dask", metavar="local|ADDRESS", help="Spread the work over local processes or a Dask scheduler."
    ),
]
