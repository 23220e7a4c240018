# NVML's headers warn of their own deprecations. Setting this drops Go's default -O2, so it is repeated.
export CGO_CFLAGS := -O2 -g -Wno-deprecated-declarations

PREFIX  ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
RECORDS  = cmd/allot/compat/testdata/$(RELEASE)

.DEFAULT_GOAL := help
.PHONY: demo run build test bench bench-parts faults fuzz lint generate vendor screenshots install dist record-release help

demo: build ## Build, then show a simulated institute with a year of history
	bin/allot demo $(ARGS)

run: build ## Build, then start a server and one node (ARGS="--simulate-gpus h100-80gb:4")
	bin/allot up $(ARGS)

build: ## Write bin/allot
	go build -trimpath -ldflags "-X main.version=$(VERSION)" -o bin/allot ./cmd/allot

test: ## Run every test (TESTFLAGS=-race)
	@command -v chromium chromium-browser google-chrome >/dev/null || echo "Chromium is not on PATH: the browser tests will be skipped."
	@test -d ../shared || echo "There is no reference data in ../shared: the tests that compare with it will be skipped."
	go test -count=1 -timeout 80m $(TESTFLAGS) ./...

bench: build ## Measure allot beside a real Slurm, and at scale (as root; ARGS=--help)
	go build -o bin/allot-bench ./cmd/allot-bench
	bin/allot-bench $(ARGS)

bench-parts: ## Measure the other figures in docs/
	go test -run '^$$' -bench LargeCampus -benchtime 100x ./cmd/allot/e2e
	go test -run '^$$' -bench AgentFootprint ./cmd/allot/e2e
	go test -run '^$$' -bench AChangeInSlurm -benchtime 30x ./cmd/allot/e2e
	go test -run '^$$' -bench Poll -benchtime 5x ./queue/slurm
	go test -run '^$$' -bench 'HoursPages|Statement|Analytics$$' ./cmd/allot/e2e
	go test -run '^$$' -bench Preview -benchtime 200x ./portal
	go test -run '^$$' -bench Squeue -benchtime 50x ./cmd/allot/e2e
	go test -run '^$$' -bench 'SearchAMillionJobs|CancelTenThousandJobs' -benchtime 5x ./store ./portal
	go test -run '^$$' -bench WhatIf/served -benchtime 1x ./portal
	go test -run '^$$' -bench 'Import|RecordSamples|SampleAnalyses|Efficiency' -benchtime 1x ./portal
	go test -run '^$$' -bench . ./queue/sched/... ./queue/sim

faults: ## Bring every fault on real processes, and print the table in docs/faults.md (as root; SEED=1)
	cd cmd/allot/e2e && CI=true go test -count=1 -timeout 30m -parallel 3 -run '^TestFault' -faults.full -faults.seed $(or $(SEED),1)

fuzz: ## Fuzz each parser in turn (FUZZTIME=15s, PACKAGES=./...)
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(or $(PACKAGES),./...)); do \
	  for name in $$(grep -hos '^func Fuzz[A-Za-z]*' "$$dir"/*_test.go | cut -c6-); do \
	    echo "$$name in $$dir"; go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(or $(FUZZTIME),15s) -fuzzminimizetime 100x $(TESTFLAGS) "$$dir"; \
	  done; \
	done

# The linter's cache names files by absolute path. Shared with a checkout that is gone, it reports every generated file.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache
lint: ## Run go vet, for macOS too, and golangci-lint
	go vet ./...
	GOOS=darwin GOARCH=arm64 CGO_ENABLED=0 go vet ./...
	golangci-lint run ./...

generate: ## Turn the .templ files into Go
	go tool templ generate

vendor: ## Fetch the browser libraries again (needs npm)
	set -e; packs=$$(mktemp -d); trap 'rm -r "$$packs"' EXIT; \
	npm pack --silent --pack-destination "$$packs" idiomorph@0.8.0 axe-core@4.14.1 @xterm/xterm@6.0.0 @xterm/addon-fit@0.11.0; \
	tar xzf "$$packs"/xterm-xterm-*.tgz -C static/vendor/xterm --strip-components=1 package/LICENSE; \
	tar xzf "$$packs"/xterm-xterm-*.tgz -C static/vendor/xterm --strip-components=2 package/lib/xterm.mjs package/css/xterm.css; \
	tar xzf "$$packs"/xterm-addon-fit-*.tgz -C static/vendor/xterm --strip-components=2 package/lib/addon-fit.mjs; \
	tar xzOf "$$packs"/xterm-addon-fit-*.tgz package/LICENSE >static/vendor/xterm/LICENSE-addon-fit; \
	tar xzf "$$packs"/idiomorph-*.tgz -C static/vendor/idiomorph --strip-components=1 package/LICENSE; \
	tar xzf "$$packs"/idiomorph-*.tgz -C static/vendor/idiomorph --strip-components=2 package/dist/idiomorph.esm.js; \
	tar xzf "$$packs"/axe-core-*.tgz -C cmd/allot/e2e/testdata/axe-core --strip-components=1 package/axe.min.js package/LICENSE package/LICENSE-3RD-PARTY.txt

screenshots: build ## Take the pictures in docs/images from the demo (needs Chromium)
	docs/images/take.sh

install: build ## Install the binary, units, completions and manual (PREFIX=/usr/local)
	cmd/allot/packaging/stage.sh "$(DESTDIR)$(PREFIX)"

dist: build ## Write a tarball and a .deb to dist/ (needs dpkg)
	cmd/allot/packaging/dist.sh "$(VERSION)"

record-release: ## Record what later versions must keep (RELEASE=v1.2.0; OVERWRITE=1 to replace it)
	@case "$(RELEASE)" in */*|*' '*) false;; v[0-9]*) ;; *) false;; esac || { echo "Name the release, as in RELEASE=v1.2.0." >&2; exit 1; }
	@test ! -e $(RECORDS) -o "$(OVERWRITE)" = 1 || { echo "$(RELEASE) is recorded. Unless it has been released, add OVERWRITE=1." >&2; exit 1; }
	set -e; new=$$(mktemp -d); trap 'rm -rf "$$new"' EXIT; \
	ALLOT_RECORD_RELEASE="$$new" go test -vet=off -count=1 -run '^TestReleases' ./cmd/allot ./cmd/allot/compat ./cmd/allot/e2e; \
	rm -rf $(RECORDS); mkdir $(RECORDS); cp "$$new"/* $(RECORDS)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
