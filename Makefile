# Tools are installed outside the checkout, on first use.
TOOLS ?= $(HOME)/.cache/adjoin-tools
GOLANGCI_VERSION := 2.12.2
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
MINIO := $(TOOLS)/minio/bin/minio
PYTHON := $(TOOLS)/venv/bin/python

# With one set of flags, the tests, the linter, the wheel and the jar share one compilation of the libraries.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

.PHONY: build dist test test-go test-arm64 test-s3 test-cli test-python test-install lint check-generated cross venv conda-tools

build:
	go build -o adjoin ./cmd/adjoin

# An archive for each platform, in dist/.
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
dist:
	for platform in $(PLATFORMS); do .ci/archive $$platform dist || exit; done

include spark/spark.mk

test: test-go test-python test-spark-if-possible

# Every test runs once. Those with goroutines to speak of run again with the race detector, and those about
# arithmetic on the portable kernels.
CONCURRENT := Concurrent|Racing|Request|Scans|JoinEquals|Stopping|Cancelled|ItsModel|Commits|ManyFilters|FilterSpans|SmallBudget|Files
ARITHMETIC := BruteForce|BatchEquals|Format1|Magnitudes|Offsets|Degenerate|Estimate
test-go:
	go test ./...
	CGO_ENABLED=1 go test -race -short -run '$(CONCURRENT)' .
	CGO_ENABLED=1 go test -race -short -skip Floats ./cmd/... ./internal/store ./internal/table ./internal/server ./internal/predicate
	GODEBUG=cpu.avx2=off go test -count=1 ./internal/simd ./internal/quant
	GODEBUG=cpu.avx2=off go test -count=1 -short -run '$(ARITHMETIC)' .

# The NEON kernels against their portable twins, under Debian's qemu-user.
test-arm64:
	GOOS=linux GOARCH=arm64 go vet ./internal/simd
	GOOS=linux GOARCH=arm64 go test -exec qemu-aarch64 ./internal/simd ./internal/quant

# The tests that need a real S3 server, which `test` skips.
test-s3: $(MINIO)
	ADJOIN_TEST_MINIO=$(MINIO) go test -count=1 -run FaultyS3 . ./internal/store

test-cli: venv
	$(PYTHON) -m pytest -q -p no:cacheprovider tests

test-python: venv
	$(PYTHON) -m pytest -q -p no:cacheprovider python/tests

# Installs the program and the Python package as their users do.
test-install: venv
	tests/install.sh
	PYTHON=$(PYTHON) python/tests/install.sh

lint: $(GOLANGCI) venv
	$(GOLANGCI) run ./...
	cd internal/simd/gen && $(GOLANGCI) run ./...
	cd bench/pgload && $(GOLANGCI) run ./...
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

check-generated:
	go generate ./...
	git diff --exit-code -- internal/simd/kernels_amd64.s internal/simd/kernels_amd64.go
	go mod tidy -diff

# Each system and each CPU once. Only whether it builds matters here, and optimising takes most of the time.
cross:
	for target in darwin/arm64 windows/amd64; do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
			-o /dev/null ./cmd/adjoin || exit; \
	done

# The benchmark's packages are here for their types.
venv:
	test -x $(PYTHON) || python3 -m venv $(TOOLS)/venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r tests/requirements.txt -r bench/requirements.txt

# One after the other, as they share a lock.
conda-tools:
	$(MAKE) --jobs 1 $(GOLANGCI) $(MINIO)

$(GOLANGCI):
	micromamba create --quiet -y -p $(@:%/bin/golangci-lint=%) -c conda-forge golangci-lint=$(GOLANGCI_VERSION)

$(MINIO):
	micromamba create --quiet -y -p $(TOOLS)/minio -c conda-forge minio-server=2025.01.20
