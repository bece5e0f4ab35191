PYTHON ?= python3
PORT ?= 8000
RESULTS ?= ../shared/data/operator/BrowserUse.zip
MODELS ?= $(CURDIR)/.venv/models
BIN := .venv/bin
# The demo is for a site that has never been served. `make run DEMO=` starts an empty one.
DEMO ?= $(if $(wildcard $(or $(WEBBENCH_DATA_DIR),data)/address),,--demo)

.PHONY: setup run test test-slow test-services services test-models lint format bench

setup: .venv/installed
	@$(BIN)/python -m evaluation.browser.install

.venv/installed: pyproject.toml uv.lock scripts/install.sh
	@PYTHON="$(PYTHON)" sh scripts/install.sh
	@touch $@

run: setup
	@exec $(BIN)/webbench serve --port $(PORT) $(DEMO)

test: setup lint
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow and not services and not models"

test-slow: setup
	$(BIN)/pytest -n 2 --dist loadfile -m slow

# The site's tests again on PostgreSQL, Redis and S3, then those that need such servers to themselves.
test-services: setup services
	$(BIN)/python -m tests.support.services $(BIN)/pytest -n 2 --dist loadfile -m "not slow and not services" \
		tests/leaderboard tests/webbench_site tests/browser
	$(BIN)/pytest -n 2 --dist loadfile -m services

services: .venv/installed
	@sh scripts/install_services.sh

test-models: setup
	PYTHON="$(PYTHON)" sh scripts/prepare_models.sh "$(MODELS)"
	TEST_MODELS="$(MODELS)" $(BIN)/pytest -m models

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: setup services
	$(BIN)/python -m benchmarks.import_results $(RESULTS)
	$(BIN)/python -m benchmarks.upload $(RESULTS)
	$(BIN)/python -m benchmarks.click_step
	$(BIN)/python -m benchmarks.long_replay
	$(BIN)/python -m benchmarks.judging
	$(BIN)/python -m benchmarks.fetch_scoring
	$(BIN)/python -m benchmarks.fetch_http
	$(BIN)/python -m benchmarks.visual_score
	$(BIN)/python -m benchmarks.rouge_speed
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.workers
	$(BIN)/python -m benchmarks.scale
