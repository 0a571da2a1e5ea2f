BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --prefer-binary
AGENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5

.PHONY: up down install dev test lint docs bench agents llama ollama seaweed newgit newest-python

up: install
	@if [ -t 0 ]; then $(BIN)/imprint setup || true; \
	else echo "No terminal, so setup was skipped. To connect your agents, run: $(BIN)/imprint setup"; fi
	@$(BIN)/imprint flow up
	@case ":$$PATH:" in *":$$HOME/.local/bin:"*) \
	  command -v imprint >/dev/null || { mkdir -p "$$HOME/.local/bin" && ln -sf "$$PWD/$(BIN)/imprint" "$$HOME/.local/bin"; } ;; esac; \
	if [ "$$(command -v imprint)" -ef $(BIN)/imprint ]; then echo "The command is $$(command -v imprint)."; \
	else echo "For the command \`imprint\`, add this to your shell's profile: alias imprint=\"'$$PWD/$(BIN)/imprint'\""; fi

down: install
	@$(BIN)/imprint flow down

install: .venv/installed

dev: .venv/developing

# The link dangles once its Python is gone, as after an upgrade by Homebrew, and all is then made anew.
$(shell test -x $(BIN)/python || rm -f .venv/installed .venv/developing)
$(BIN)/python:
	@python="$(PYTHON)" && python=$${python:-$$(python3 plugin/scripts/best_python.py)} && \
	echo "Making .venv with $$python" && "$$python" -m venv --clear .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(PIP) -e .
	@touch $@

.venv/developing: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e '.[dev]'
	@touch $@ .venv/installed

test: dev
	$(BIN)/pytest -n 4 --dist worksteal $(PYTEST_ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: dev
	$(BIN)/python docs/generate.py

bench: dev
	$(BIN)/python -m bench --write

# The real clients, for the tests that drive them. They stay inside the checkout.
agents:
	npm install --prefix .agents-bin --no-save --no-package-lock --no-audit --no-fund $(AGENTS)

# A real llama-server from conda-forge, for the test that refines a session with a local model.
llama:
	test -x .llama/bin/llama-server || micromamba create --quiet --yes -p "$(CURDIR)/.llama" -c conda-forge 'llama.cpp=*=cpu*'

# A real Ollama, for the same file of tests.
ollama:
	test -x .ollama/bin/ollama || micromamba create --quiet --yes -p "$(CURDIR)/.ollama" -c conda-forge 'ollama=*=cpu*'

# A real S3 server, for the sync tests.
seaweed:
	test -x .seaweed/bin/weed || micromamba create --quiet --yes -p "$(CURDIR)/.seaweed" -c conda-forge seaweedfs

# A git of 2.45 or later, for the tests of reftable repositories.
newgit:
	test -x .newgit/bin/git || micromamba create --quiet --yes -p "$(CURDIR)/.newgit" -c conda-forge 'git>=2.45'

# The newest Python that the package claims, on which CI installs it too.
newest-python:
	test -x .newest-python/bin/python || micromamba create --quiet --yes -p "$(CURDIR)/.newest-python" -c conda-forge python=3.15
