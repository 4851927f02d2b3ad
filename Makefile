# A thin front for the longmemgen command. `make help` lists the targets.

PYTHON ?= python3
WORKSPACE ?= artifacts/workspace
LEN ?= 500
SEED ?=
OUT ?= artifacts/histories/history_$(LEN).json
ARGS ?=

BIN := .venv/bin
CLI := $(BIN)/longmemgen
UV := .venv/.uv/bin/uv
SEEDED = $(if $(SEED),--seed "$(SEED)")
LENGTH = $(if $(filter oracle s m,$(LEN)),--preset,--sessions) "$(LEN)"

.DEFAULT_GOAL := help
.PHONY: help install test test-live lint bench build-history benchmark fillers review local-model serve-vllm publish

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: .venv/.installed ## Create .venv with the locked dependencies

# uv gets an environment of its own, so that syncing does not remove it.
.venv/.installed: pyproject.toml uv.lock
	test -x $(BIN)/python || $(PYTHON) -m venv --without-pip .venv
	test -x $(UV) || { $(PYTHON) -m venv .venv/.uv && .venv/.uv/bin/pip install --quiet "uv>=0.8"; }
	$(UV) sync --frozen --quiet --compile-bytecode --python $(BIN)/python
	@touch $@

test: install ## Run the tests; they need no chat model
	$(BIN)/pytest -n auto $(ARGS)

test-live: install ## Run a real model: `make local-model`, or OPENAI_BASE_URL and OPENAI_MODEL; VLLM=command adds a batch
	$(BIN)/pytest -m live $(ARGS)

lint: install ## Run ruff, strict mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install ## Measure speed and memory as ratios; ONLY=build runs one part
	@for part in $(or $(ONLY),$(patsubst tests/benchmarks/bench_%.py,%,$(wildcard tests/benchmarks/bench_*.py))); do \
		$(BIN)/python -m tests.benchmarks.bench_$$part || exit 1; done

build-history: install ## Write histories: LEN=500|oracle|s|m, SEED, WORKSPACE, OUT
	@test -f "$(WORKSPACE)/corpus.db" || $(CLI) init --starter --workspace "$(WORKSPACE)"
	$(CLI) build $(LENGTH) $(SEEDED) --workspace "$(WORKSPACE)" --out "$(OUT)" $(ARGS)

benchmark: install ## Run from the ontology to oracle, S and M: QUESTIONS, FILLERS, ARGS
	$(CLI) benchmark --questions $(or $(QUESTIONS),500) --fillers $(or $(FILLERS),1000) \
		$(SEEDED) --workspace "$(WORKSPACE)" $(ARGS)

fillers: install ## Import ShareGPT and UltraChat from the Hugging Face Hub: LIMIT of each
	$(CLI) import ultrachat hf://stingning/ultrachat --limit $(or $(LIMIT),5000) --seed $(or $(SEED),0) --workspace "$(WORKSPACE)"
	$(CLI) import sharegpt hf://anon8231489123/ShareGPT_Vicuna_unfiltered/ShareGPT_V3_unfiltered_cleaned_split.json \
		--limit $(or $(LIMIT),5000) --seed $(or $(SEED),0) --workspace "$(WORKSPACE)"

review: install ## Open the review page
	$(CLI) review serve --workspace "$(WORKSPACE)" $(ARGS)

local-model: install ## Set up SmolLM3-3B and serve it on the CPU
	$(CLI) serve-model --engine llama.cpp $(ARGS)

serve-vllm: install ## Serve Llama 3.3 70B Instruct with vLLM, or name a model that fits
	$(CLI) serve-model --engine vllm $(ARGS)

publish: install ## Release to the Hugging Face Hub: REPO=owner/name VERSION=1.0.0
	$(CLI) publish "$(REPO)" --version "$(VERSION)" --workspace "$(WORKSPACE)" $(ARGS)
