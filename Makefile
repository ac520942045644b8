# The same flags everywhere, so that one build cache serves tests, lint and images, in every checkout.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

# Go compiles outside the cluster's network, which may have no route out, and runs the result inside.
IN_CLUSTER := -exec "'$(CURDIR)/hack/cluster.sh' exec"

.DEFAULT_GOAL := help
.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

.PHONY: demo
demo: ## Run a parent and its children on a throw-away cluster, which stays up
	@hack/demo.sh

.PHONY: demo-forge
demo-forge: plugin gitea ## Take an issue to its merge on a local Gitea, with no account
	go build -o bin/agentrun-forge-demo ./test/forgedemo
	@hack/dev.sh
	@hack/cluster.sh exec bin/agentrun-forge-demo examples/local-gitea.yaml

.PHONY: demo-model eval model
demo-model: plugin model ## Show the built-in agent on a small real model, with no account [MODEL_FILE=...]
	@hack/dev.sh
	@hack/cluster.sh exec hack/with-model.sh hack/demo-model.sh

# The default model fails most tasks by running on, so it gets less room.
EVAL_LIMITS = $(if $(MODEL_FILE)$(MODEL_URL),,-timeout 45s -output-tokens 64)
eval: model ## Score the built-in agent and OpenCode on a real model [MODEL_FILE=...] [EVAL='flags and tasks']
	go build -o bin/agentrun-eval ./test/eval
	hack/with-dev.sh hack/with-agents.sh hack/cluster.sh exec hack/with-model.sh bin/agentrun-eval $(EVAL_LIMITS) $(EVAL)

# Fetched ahead, since the cluster's network may have no route out.
model:
	@$(if $(MODEL_URL),:,hack/llama.sh install)

.PHONY: build
build: ## Build every command into bin/
	go build -o bin/ ./cmd/...

.PHONY: plugin dist
plugin: ## Build the kubectl plugin into bin/
	go build -o bin/ ./cmd/kubectl-agentrun

dist: ## Write a release into dist/ [REGISTRY=...] [VERSION=...] [PLATFORMS='OS/ARCH ...']
	@hack/dist.sh

.PHONY: test race envtest-assets
test: ## Run the unit and envtest suites [TESTFLAGS=...]
	assets=$$(hack/envtest-assets.sh) && KUBEBUILDER_ASSETS=$$assets go test ./... $(TESTFLAGS)

# The crash test runs on one goroutine, and would take many minutes here.
race: ## Run the race detector on the packages that start goroutines; needs a C compiler [TESTFLAGS=...]
	assets=$$(hack/envtest-assets.sh) && KUBEBUILDER_ASSETS=$$assets CGO_ENABLED=1 go test -race -skip CrashesAfterAnyOneWrite \
		$$(grep -rlE --include='*.go' '^\s+go [a-z]|\.Go\(' ./controllers ./internal | sed 's|/[^/]*$$||' | sort -u) $(TESTFLAGS)

envtest-assets: ## Print the folder to use as KUBEBUILDER_ASSETS
	@hack/envtest-assets.sh

.PHONY: e2e e2e-agents e2e-programs e2e-dist e2e-previous bench
e2e: plugin e2e-programs e2e-dist e2e-previous firewall seaweedfs observers gitea chromium ## Run the end-to-end suite on the throw-away cluster [TESTFLAGS=...]
	hack/with-test-tools.sh hack/with-dev.sh go test $(IN_CLUSTER) -tags e2e -count 1 -p 1 -parallel 10 -timeout 45m ./test/e2e/... ./test/eval $(TESTFLAGS)

# These need real programs but no cluster. They run outside its network, since they install from npm.
e2e-programs:
	hack/with-test-tools.sh go test -tags e2e -count 1 $$(grep -rl '^//go:build e2e' ./internal ./test/forgeserver | sed 's|/[^/]*$$||' | sort -u) $(TESTFLAGS)

# The release that the tests of installing use.
e2e-dist:
	DIST=bin/dist REGISTRY=registry.invalid PLATFORMS=linux/$$(go env GOHOSTARCH) hack/dist.sh

# The operator that the upgrade test starts from.
e2e-previous:
	hack/previous.sh build

.PHONY: chaos firewall seaweedfs observers gitea chromium npm-cache
SEED ?= 1
chaos: seaweedfs ## Run the long chaos test on the throw-away cluster [SEED=n]
	hack/with-dev.sh go test $(IN_CLUSTER) -tags e2e -count 1 -timeout 30m -v -run Chaos ./test/e2e/faults \
		-args -chaos.trees 20 -chaos.messages 1000 -chaos.rounds 5 -chaos.seed $(SEED)

# Installed ahead of the tests, which may have no route out.
seaweedfs:
	@hack/seaweedfs.sh >/dev/null

firewall:
	@hack/firewall.sh >/dev/null

chromium:
	@hack/chromium.sh

npm-cache:
	@hack/npm-cache.sh >/dev/null

gitea:
	@hack/gitea.sh >/dev/null

observers:
	@hack/alertmanager.sh >/dev/null
	@hack/prometheus.sh >/dev/null
	@hack/tool.sh otlp-receiver >/dev/null

e2e-agents: gitea ## Run the real ACP agents in pods on the throw-away cluster [AGENTS=Codex,Gemini] [TESTFLAGS=...]
	hack/with-dev.sh hack/with-agents.sh go test $(IN_CLUSTER) -tags e2e -count 1 -parallel 2 -timeout 45m ./test/agents -agents '$(AGENTS)' $(TESTFLAGS)

bench: plugin seaweedfs gitea chromium npm-cache ## Run the benchmarks on the throw-away cluster [BENCH=names]
	hack/with-dev.sh hack/with-agents.sh go run $(IN_CLUSTER) ./test/bench $(BENCH)

.PHONY: lint lint-alerts lint-go lint-proto lint-shell lint-workflows lint-generated
lint: lint-shell lint-workflows lint-alerts lint-proto lint-generated lint-go ## Run every linter, and check that generated files are current

# The linter's cache is keyed by content but holds paths. Shared between checkouts, it reports
# another's files, without their exclusions.
lint-go: export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/.lint-cache
lint-go:
	go mod tidy -diff
	go vet -tags e2e ./...
	tool=$$(hack/tool.sh golangci-lint) && "$$tool" run

lint-alerts:
	hack/check-alerts.sh

lint-proto:
	hack/check-proto.sh

lint-shell:
	tool=$$(hack/tool.sh shellcheck) && "$$tool" -x .ci/run $$(find hack -name '*.sh')

lint-workflows:
	shellcheck=$$(hack/tool.sh shellcheck) && tool=$$(hack/tool.sh actionlint) && "$$tool" -shellcheck "$$shellcheck" .github/workflows/*.yaml

lint-generated:
	hack/generate.sh check

.PHONY: generate generate-api generate-proto generate-rbac
generate: ## Regenerate deep copies, CRDs, protobuf code and RBAC
	hack/generate.sh all

generate-api generate-proto generate-rbac: generate-%:
	hack/generate.sh $*

.PHONY: dev images deploy undeploy
dev: ## Bring the throw-away cluster up, with this tree's operator ready on it
	@hack/dev.sh

images: ## Build both images from the Dockerfile: IMG=... [WORKER_IMG=...] [ARCH=...]
	@hack/images.sh '$(IMG)' '$(WORKER_IMG)' $(BUILD_FLAGS)

deploy: ## Deploy in the current kubectl context: IMG=... [WORKER_IMG=...] [OVERLAY=...]
	@hack/deploy.sh '$(IMG)' '$(WORKER_IMG)' '$(OVERLAY)'

undeploy: ## Remove the operator from the current context, keeping runs and stored data [OVERLAY=...]
	@hack/undeploy.sh '$(OVERLAY)'
