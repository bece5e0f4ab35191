PYTHON ?= python3
PORT ?= 8000
RESULTS ?= ../shared/data/operator/BrowserUse.zip
MODELS ?= $(CURDIR)/.venv/models
BIN := .venv/bin
# Three workers keep two cores busy, because many tests wait for a browser or a server.
PYTEST := $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder
ON_SERVICES := $(BIN)/python -m tests.support.services $(PYTEST) -n 2 -m "not slow and not services and not no_database"
# The demo is for a site that has never been served. `make run DEMO=` starts an empty one.
DEMO ?= $(if $(wildcard $(or $(WEBBENCH_DATA_DIR),data)/address),,--demo)

.PHONY: setup run test test-quick test-slow test-services test-site-on-services test-production test-soak
.PHONY: services test-models lint format bench

setup: .venv/installed
	@$(BIN)/python -m evaluation.browser.install

.venv/installed: pyproject.toml uv.lock scripts/install.sh
	@PYTHON="$(PYTHON)" sh scripts/install.sh
	@touch $@

run: setup
	@exec $(BIN)/webbench serve --port $(PORT) $(DEMO)

test: setup
	@$(MAKE) --no-print-directory -j 2 lint test-quick

test-quick: .venv/installed
	$(PYTEST) -m "not slow and not services and not models"

test-slow: setup
	@sh scripts/install_firefox.sh
	$(PYTEST) -m slow

test-services: setup services
	@$(MAKE) --no-print-directory -j 2 test-site-on-services test-production

# The site's tests again, on PostgreSQL, Redis and S3. test-soak runs every case of them.
test-site-on-services: services
	$(ON_SERVICES) --one-case-each tests/leaderboard tests/webbench_site/test_backup_generations.py

# The tests that need such servers to themselves.
test-production: services
	$(PYTEST) -n 2 -m services

# The tests that the other targets shrink, at full size.
test-soak: setup services
	TEST_SOAK=1 $(PYTEST) --dist worksteal -m soak
	TEST_SOAK=1 $(ON_SERVICES) tests/leaderboard tests/webbench_site tests/browser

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

BENCHMARKS := "import_results $(RESULTS)" fetch_scoring fetch_http readers "upload $(RESULTS)" "serving $(RESULTS)" click_step
BENCHMARKS += long_replay judging gate visual_score rouge_speed miniwob_elements calibration workers large_import scale search long_board

bench: setup services
	@missed=; for each in $(BENCHMARKS); do \
		echo "== $$each, at $$(date +%T)"; $(BIN)/python -m benchmarks.$$each || missed="$$missed $${each%% *}"; \
	done; [ -z "$$missed" ] || { echo "Failed or missed a target:$$missed"; exit 1; }
