VERSION := $(shell sed -n 's/^  version: //p' builder-config.yaml)
# A source archive has no repository of its own, and its version.go names the commit.
COMMIT  := $(shell test -e .git && git describe --always --abbrev=12 --exclude='*' --dirty=.modified 2>/dev/null)
STAMP   := $(if $(COMMIT),-X main.commit=$(COMMIT))
MODULES := . guard e2e bench

COLLECTOR := bin/otelcol-agentcontract
CLI       := bin/agentcontract
TOOLS     := $(CURDIR)/.build/tools
SOURCES   := go.mod go.sum $(wildcard *.go) $(shell find agentledgerconnector agentledgersqlexporter cmd internal -type f -not -path '*/testdata/*')
SOURCES   := $(filter-out %_test.go,$(SOURCES))

GOLANGCI_LINT ?= $(TOOLS)/golangci-lint
PLATFORMS     ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
UV            ?= uv
DEMO          := testdata/corpus/vercel-ai-genai/
MIN_COVERAGE  := 90
E2E           := go -C e2e test -count=1 -timeout 60m

# ocb builds with these. With the same, each dependency is compiled once for every target.
export CGO_ENABLED := 0
export GOFLAGS     := $(sort $(shell go env GOFLAGS) -trimpath)

.DELETE_ON_ERROR:
.PHONY: help build demo test test-unit test-race test-faults test-faults-full test-soak test-live test-browser test-deploy \
	test-kafka test-jaeger test-prices test-focus test-install test-frameworks test-backends test-all frameworks-page \
	bench bench-ledger lint lint-python lint-js generate tidy dist clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{printf "  %-17s %s\n", $$1, $$2}'

build: $(CLI) $(COLLECTOR) ## Build the CLI and the collector into bin/

$(CLI): $(SOURCES)
	@echo "Building the CLI."
	go build -ldflags '$(STAMP)' -o $@ ./cmd/agentcontract
	@touch $@

$(COLLECTOR): $(SOURCES) builder-config.yaml $(TOOLS)/builder
	@echo "Building the collector with ocb. The first build downloads and compiles several hundred modules, which takes minutes."
	$(TOOLS)/builder --config builder-config.yaml
	@mkdir -p bin
	mv .build/collector/otelcol-agentcontract $@
	@touch $@

$(TOOLS)/builder $(TOOLS)/mdatagen: internal/tools/go.mod
	@echo "Building $(@F), one of the Collector's own tools."
	go -C internal/tools build -o $@ go.opentelemetry.io/collector/cmd/$(@F)
	@touch $@

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

# Status 1 says that the traces have errors.
demo: $(CLI) ## Check recorded traces, send them through the collector, and show the bill
	@printf '\n== What is wrong with some traces of the Vercel AI SDK ==\n\n$$ agentcontract check $(DEMO)\n'
	@$(CLI) check $(DEMO) || test $$? -eq 1
	@printf '\nThese traces come from a mock model that reuses its response ids, which is why so many are join_uncertain.\n\n'
	@$(MAKE) --no-print-directory -s $(COLLECTOR)
	@go -C e2e run ./demo

test: test-unit build ## Run the tests that need only Go
	$(E2E) ./pipeline ./frameworks/...

test-unit: ## Run the unit and property tests, and check coverage
	go test -coverpkg=./... -coverprofile=coverage.out ./...
	@go tool cover -func=coverage.out | awk '/^total:/ { print "statement coverage:", $$3; exit ($$3 + 0 < $(MIN_COVERAGE)) }'
	go -C guard test ./...

# The packages that start goroutines, or that several share. Coverage is apart, since its counters take minutes under the race detector.
CONCURRENT := . ./agentledgerconnector ./agentledgersqlexporter ./internal/processor/delivery \
	./internal/processor/engine ./internal/ledger/price ./internal/ui/web
# SQLite is translated C, which the detector slows tenfold.
UNRACED := -gcflags='modernc.org/...=-race=false -d=checkptr=0'
test-race: ## Run the tests of concurrent code with the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race $(UNRACED) $(CONCURRENT)
	CGO_ENABLED=1 go -C guard test -race ./...

test-all: test test-race test-faults-full test-live test-browser test-deploy test-prices test-focus test-install test-kafka test-jaeger test-backends test-frameworks ## Run every test but the soak

test-faults: build ## Run the fault suite in its quick form (needs Linux, PostgreSQL and PgBouncer)
	$(E2E) -v ./faults

test-faults-full: build ## Run the fault suite in full
	$(E2E) -v ./faults -full

test-soak: build ## Run the 10-minute soak
	$(E2E) -v ./faults -run TestSoak -soak 10m

test-kafka: build ## Rebalance gateways under load on Apache Kafka's own broker (needs Java 17, Maven and PostgreSQL)
	$(E2E) -v ./kafka

test-live: build ## Run a live Vercel AI SDK agent (needs Node 22 or later)
	cd e2e/live/agent && npm ci --no-audit --no-fund
	$(E2E) ./live

test-browser: $(CLI) ## Test the pages and the HTML report (needs Chromium, and uses Firefox if it is there)
	$(E2E) -v ./browser

test-deploy: build ## Test the ledger, alerts, dashboard and manifests (needs Prometheus and kustomize)
	$(E2E) ./deploy

test-prices: ## Compare costs with the genai-prices Python package (needs uv)
	UV=$(UV) $(E2E) -v ./prices

test-focus: $(CLI) ## Give a bill to the FOCUS validator (needs uv and Python 3.12)
	UV=$(UV) $(E2E) -v ./focus

test-jaeger: build ## Build Jaeger, and load repaired traces into it
	$(E2E) ./jaeger

test-frameworks: $(CLI) ## Run real Python and Java frameworks; FRAMEWORKS="-record -newest NAME..." (needs Linux, uv and Maven)
	go -C e2e run ./frameworks $(FRAMEWORKS)

frameworks-page: $(CLI) ## Write docs/reference/frameworks.md from the recordings
	go -C e2e run ./frameworks/page

test-backends: build ## Load recordings into real Phoenix and MLflow servers, and read their totals (needs Python)
	$(E2E) -v ./backends

test-install: $(TOOLS)/builder ## Install from a git URL and from the source archive, outside the checkout
	$(MAKE) dist PLATFORMS=$$(go env GOOS)/$$(go env GOARCH)
	$(E2E) -v ./install

bench: $(TOOLS)/builder ## Measure CPU and memory beside tail_sampling, in about 20 minutes
	$(TOOLS)/builder --config bench/builder-config.yaml
	go test ./internal/processor/engine -run '^$$' -bench LateTurn -benchtime 5x
	go -C bench run . $(BENCH)

bench-ledger: $(CLI) ## Measure the ledger, serve, reconcile and check; ONLY=Ledger/SQLite runs a part (needs Linux and PostgreSQL)
	go -C bench test ./ledger -run '^$$' -bench '$(or $(ONLY),.)' -benchtime 1x -timeout 2h $(BENCH)

lint: $(GOLANGCI_LINT) ## Run golangci-lint, with govet, on every module
	@for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && $(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yml) || exit 1; \
	done

PYTHON_LINT := cd e2e/frameworks/python && $(UV) run -q --no-project --with-requirements requirements/lint.txt
lint-python: ## Run ruff and mypy on the Python code (needs uv)
	$(PYTHON_LINT) ruff check --no-cache --config pyproject.toml . ../../prices
	$(PYTHON_LINT) ruff format --no-cache --config pyproject.toml --check . ../../prices
	$(PYTHON_LINT) mypy --cache-dir $(CURDIR)/.build/mypy . ../../prices/reference.py

JS := internal/ui/page/assets/report.js
lint-js: ## Run Biome and TypeScript's checker on the report's script (needs Node)
	npx -y @biomejs/biome@2.6.12 lint --error-on-warnings $(JS) e2e/live/agent/agent.js
	npx -y -p typescript@7.1.2 tsc --noEmit --allowJs --checkJs --strict --target es2023 --lib es2023,dom --moduleDetection force $(JS)

# mdatagen names the package after its folder and rewrites any README there, so it runs on copies.
STAGE := .build/mdatagen/agentcontractprocessor
generate: $(TOOLS)/mdatagen ## Regenerate code, the metrics page and the JSON schema
	rm -rf $(STAGE) && mkdir -p $(STAGE)
	cp go.mod go.sum doc.go metadata.yaml $(STAGE)
	$(TOOLS)/mdatagen $(STAGE)/metadata.yaml
	cp -R $(STAGE)/generated_*_test.go $(STAGE)/documentation.md $(STAGE)/internal .
	cat config.schema.yaml >> $(STAGE)/metadata.yaml
	$(TOOLS)/mdatagen $(STAGE)/metadata.yaml
	cp $(STAGE)/config.schema.json .
	$(TOOLS)/mdatagen agentledgerconnector/metadata.yaml
	$(TOOLS)/mdatagen agentledgersqlexporter/metadata.yaml

tidy: ## Tidy every module
	for module in $(MODULES) internal/tools; do go -C $$module mod tidy || exit 1; done

dist: ## Write CLI archives, a source archive of HEAD and their checksums to dist/
	rm -rf dist && mkdir dist
	git archive --prefix=agentcontractprocessor-$(VERSION)/ -o dist/agentcontractprocessor-$(VERSION)-source.tar.gz HEAD
	@for platform in $(PLATFORMS); do \
		name=agentcontract-$(VERSION)-$${platform%/*}-$${platform#*/}; echo "Building $$name"; \
		rm -rf .build/$$name && mkdir -p .build/$$name && cp LICENSE README.md .build/$$name && \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} \
			go build -ldflags '-s -w $(STAMP)' -o .build/$$name/ ./cmd/agentcontract && \
		tar -C .build -czf dist/$$name.tar.gz $$name || exit 1; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS

clean: ## Remove all that was built
	rm -rf bin dist .build coverage.out
