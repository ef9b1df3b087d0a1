export CGO_ENABLED := 0
export PATH := $(CURDIR)/bin:$(PATH)

LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)
ACTIONLINT_VERSION := v1.7.7

.PHONY: dist build run test test-full lint format tools bench calibrate prior claims clean

build:
	go build -trimpath -ldflags='-s -w' -o bin/optbench ./cmd/optbench

# Measure matrix.yaml. For example: make run ARGS='--only regex -o report.md'
run: build
	bin/optbench run $(ARGS)

test:
	go test -timeout 15m ./...

# Also try every case of the long lists, of which `make test` takes a sample.
test-full:
	OPTBENCH_FULL_TESTS=1 go test -timeout 1h ./...

lint: $(LINT)
	go vet ./...
	GOOS=darwin go build ./...
	$(LINT) run

# Rewrite the code as the linter wants it, to 120 columns.
format: $(LINT)
	$(LINT) fmt

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

bin/actionlint:
	GOBIN=$(CURDIR)/bin go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)

# Install the other toolchains, and what the tests compare against.
tools: $(LINT) bin/actionlint
	scripts/install-tools

# Time optbench beside its peers. The machine should be otherwise idle.
bench: build
	go run ./internal/tools/peers $(ARGS)

# Run the simulations of the method at full size.
calibrate:
	go test ./bench/race ./stats/changepoint -v -full -timeout 1h

# Survey what each flag does to some programs, and write the prior of `optbench tune`. The machine should be idle.
prior: build
	go run ./internal/tools/prior $(ARGS)

# Judge examples/claims and write docs/verdicts.md. For example: make claims ARGS='2 7'
claims: build
	go run ./internal/tools/verdicts $(ARGS)

# Tarballs and Debian packages for amd64 and arm64.
dist:
	scripts/dist dist

clean:
	rm -rf bin dist
