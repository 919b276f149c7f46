# `make build`, `make demo` and `make test` need only Go.

VERSION := $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' hosts/cli/internal/option/flags.go)
BUILD   := go build -trimpath -buildvcs=false -tags urfave_cli_no_docs

.PHONY: build wasm web npm demo test check lint generate bench fuzz soak dist deb clean

build: wasm
	CGO_ENABLED=0 $(BUILD) -o bin/ ./hosts/cli/berth...

wasm:
	GOOS=wasip1 GOARCH=wasm $(BUILD) -ldflags='-s -w' -buildmode=c-shared -o bin/berth-core.wasm ./hosts/wasm/guest
	@cmp -s bin/berth-core.wasm hosts/wasm/embedded/berth-core.wasm || cp bin/berth-core.wasm hosts/wasm/embedded/

web: wasm
	rm -rf dist/web && mkdir -p dist/web
	cp hosts/wasm/web/* hosts/wasm/js/berth.js bin/berth-core.wasm dist/web/
	@echo 'Serve dist/web with any static file server.'

npm: wasm
	rm -rf dist/package && mkdir -p dist/package
	cp hosts/wasm/js/* bin/berth-core.wasm LICENSE dist/package/
	sed '1s/$$/ "version": "$(VERSION)",/' hosts/wasm/js/package.json >dist/package/package.json
	tar -czf dist/berth-core-$(VERSION).tgz -C dist package && rm -r dist/package

demo: build
	@sh examples/demo.sh

# Many tests mostly wait, so four packages run at once even on two cores. They, and the programs that they build, are
# compiled as `build` is, so that no dependency is compiled twice. TESTFLAGS=-race adds the race detector.
test: export GOFLAGS += -trimpath
test: export CGO_ENABLED = $(if $(filter -race,$(TESTFLAGS)),1,0)
test: build
	BERTH_TEST_BINARY=$(CURDIR)/bin/berth go test -timeout 30m -p 4 -vet=off $(TESTFLAGS) ./...

# The rules and the hosts' own logic, without the tests that start servers, databases or browsers.
FAST := ./core/... ./conformance ./schemas ./hosts/cli/internal/... ./hosts/internal/service

check: lint
	go test -vet=off $(FAST)

# The linter's cache holds paths, so one that two checkouts share reports what the other has excused.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache
lint:
	golangci-lint run
	GOOS=wasip1 GOARCH=wasm golangci-lint run ./hosts/wasm/guest
	GOOS=darwin go vet ./hosts/... && GOOS=windows go vet ./hosts/cli/berth ./hosts/cli/berthd
	tsc -p tsconfig.json

generate:
	BERTH_UPDATE=1 go test ./hosts/http ./hosts/wasm ./hosts/cli ./hosts/cli/berth-run \
	  -run 'TestOpenAPI|TestTheTypeScriptTypes|TestTheManualPages'

bench: build
	BERTH_TEST_BINARY=$(CURDIR)/bin/berth go test -timeout 60m -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x ./hosts/internal/bench

fuzz:
	@set -e; grep -rHo '^func Fuzz[A-Za-z]*' --include='*_test.go' . | while IFS=': ' read -r file _ name; do \
	  echo "$$name"; go test "$${file%/*}" -run '^$$' -fuzz "^$$name$$" -fuzztime $(or $(FUZZTIME),30s) -fuzzminimizetime 20x; done

soak: build
	BERTH_SOAK=1 BERTH_TEST_BINARY=$(CURDIR)/bin/berth go test -timeout 2h -count 1 -v -p 1 ./hosts/internal/faults ./hosts/internal/simulation

dist: build npm
	sh packaging/archives.sh $(VERSION)

deb: dist
	sh packaging/deb.sh $(VERSION)

clean:
	rm -rf bin dist hosts/wasm/embedded/berth-core.wasm
