# BUILD is N in the version 3.6.14.N. BIN is where the binaries go.
BUILD ?= 1
BIN ?= bin
# DIST is where the packages go, and PLATFORMS the clients that they are for.
DIST ?= dist
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

MODULE := github.com/grigri-dev/grigri
# Everything but the race detector's build has these settings, and so shares one build cache.
STATIC := CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath"
GO_BUILD := $(STATIC) go build
LDFLAGS := -s -w -X $(MODULE)/core/version.build=$(BUILD)
COMMANDS := ./cmd/...

LINT_VERSION := v2.12.2
LINT := .tools/$(LINT_VERSION)/golangci-lint

NODE_MODULES := tests/clients/testdata/node_modules

# The race detector needs a C compiler, which nothing else here does.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.PHONY: build dist examples demo demo-clean test test-clients test-system test-faults bench soak lint clean

build:
	@$(GO_BUILD) -ldflags '$(LDFLAGS)' -o '$(BIN)/' $(COMMANDS)

dist:
	@BUILD='$(BUILD)' packaging/dist '$(DIST)' $(PLATFORMS)

examples:
	@$(GO_BUILD) -ldflags '-s -w' -o examples/web/bin/httpd ./examples/web/httpd
	@$(GO_BUILD) -ldflags '-s -w' -o examples/client/bin/client ./examples/client

demo: build examples
	@examples/demo '$(BIN)' .demo

demo-clean: build
	@export JUJU_DATA="$$PWD/.demo"; unset JUJU_MODEL JUJU_CONTROLLER; \
	if '$(BIN)/grigri' switch demo >/dev/null 2>&1; then '$(BIN)/grigri' kill-controller demo --no-prompt; fi
	rm -rf .demo

# -count=1, because Go's test cache cannot see the binaries that tests/ builds.
# -p 4, because many tests wait on other processes. The linter does the vetting.
test:
	$(if $(RACE),,@echo 'No C compiler: testing without the race detector.')
	GORACE=atexit_sleep_ms=0 go test $(RACE) -vet=off -p 4 -count=1 ./...

# Needs Node 18 or later, and npm.
test-clients: build $(NODE_MODULES)
	$(STATIC) GRIGRI_BIN='$(abspath $(BIN))' go test -vet=off -tags clients -count=1 ./tests/clients

$(NODE_MODULES): $(dir $(NODE_MODULES))package-lock.json
	cd $(@D) && npm ci

# Needs root and LXD. TESTS is a pattern for the suites or tests to run; SHORT=1 skips the packages.
# PART=1/2 and PART=2/2 each run half of the suites, and can run together.
PART ?= 1/1
test-system: build examples
	$(STATIC) GRIGRI_BIN='$(abspath $(BIN))' GRIGRI_PART='$(PART)' go test -vet=off -tags system $(if $(SHORT),-short) -count=1 -timeout 30m -exec '$(CURDIR)/tests/system/testbed' ./tests/system -v -check.f '$(TESTS)'

# Prints the table in docs/performance.md. ROWS is a pattern for the suites or tests to run.
bench: build
	@$(STATIC) GRIGRI_BIN='$(abspath $(BIN))' go test -C tests/bench -vet=off -tags bench -timeout 0 -check.f '$(ROWS)'

# Needs root: see docs/high-availability.md. The second build has no fencing, and must be caught.
# FAULTS may be up to about 1,000, by when the clients have filled the model's annotations.
SEED ?= 1
FAULTS ?= 6
test-faults: build
	@unfenced=$$(mktemp -d) && trap 'rm -r "$$unfenced"' EXIT && cp '$(BIN)/grigri' '$(BIN)/jujuc' "$$unfenced" && \
	$(GO_BUILD) -overlay tests/faults/testdata/unfenced/overlay.json -ldflags '$(LDFLAGS)' -o "$$unfenced/" ./cmd/jujud && \
	$(STATIC) GRIGRI_BIN='$(abspath $(BIN))' GRIGRI_UNFENCED_BIN="$$unfenced" GRIGRI_SEED='$(SEED)' GRIGRI_FAULTS='$(FAULTS)' \
		go test -vet=off -tags faults -count=1 -timeout 0 -exec '$(CURDIR)/tests/faults/sandbox' ./tests/faults -v -check.v -check.f '$(TESTS)'

# Looks for leaks: see docs/budgets.md.
CYCLES ?= 1000
soak:
	$(STATIC) GRIGRI_SOAK_CYCLES='$(CYCLES)' go test -vet=off -count=1 -timeout 0 -v -run Test/suites ./tests -check.f soakSuite

lint: $(LINT)
	$(STATIC) $(LINT) run ./...
	GOOS=darwin $(GO_BUILD) -o /dev/null ./cmd/grigri

# conda-forge's build saves minutes of compiling, but reads no Go newer than its own.
$(LINT):
	if micromamba create -q -y -p "$$PWD/$(@D)/conda" -c conda-forge golangci-lint=$(LINT_VERSION:v%=%) >/dev/null 2>&1 && \
		$(@D)/conda/bin/golangci-lint version | grep -qF "$$(go env GOVERSION | cut -d. -f1,2)."; \
	then ln -s conda/bin/golangci-lint $@; else $(STATIC) GOBIN="$$PWD/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION); fi

clean: demo-clean
	rm -rf '$(BIN)' '$(DIST)' examples/*/bin $(NODE_MODULES)
