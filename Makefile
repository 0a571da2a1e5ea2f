PYTHON ?= $(firstword $(foreach name,python3.11 python3,$(shell $(name) -c 'import sys; sys.version_info >= (3, 11) and print("$(name)")' 2>/dev/null)))
BIN := .venv/bin
AGENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3

.PHONY: up down install test lint docs bench agents llama seaweed newgit

up: install
	@if [ -t 0 ]; then $(BIN)/imprint setup || true; \
	else echo "No terminal, so setup was skipped. To connect your agents, run: $(BIN)/imprint setup"; fi
	@$(BIN)/imprint flow up

down: install
	@$(BIN)/imprint flow down

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "Imprint needs Python 3.11 or later; name yours with PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

test: install
	$(BIN)/pytest -n 4 --dist worksteal $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py

bench: install
	$(BIN)/python -m bench --write
	$(BIN)/python -m bench.recall
	$(BIN)/python -m bench.briefing
	$(BIN)/python -m bench.latency
	$(BIN)/python -m bench.dashboard
	$(BIN)/python -m bench.refining
	$(BIN)/python -m bench.sync
	$(BIN)/python -m bench.big_import

# The real clients, for the tests that drive them. They stay inside the checkout.
agents:
	npm install --prefix .agents-bin --no-save --no-package-lock --no-audit --no-fund $(AGENTS)

# A real llama-server from conda-forge, for the test that refines a session with a local model.
llama:
	test -x .llama/bin/llama-server || micromamba create --quiet --yes -p "$(CURDIR)/.llama" -c conda-forge 'llama.cpp=*=cpu*'

# A real S3 server, for the sync tests.
seaweed:
	test -x .seaweed/bin/weed || micromamba create --quiet --yes -p "$(CURDIR)/.seaweed" -c conda-forge seaweedfs

# A git of 2.45 or later, for the tests of reftable repositories.
newgit:
	test -x .newgit/bin/git || micromamba create --quiet --yes -p "$(CURDIR)/.newgit" -c conda-forge 'git>=2.45'
