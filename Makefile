SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

# Products, tests and tools build with the same flags, so that they share a build cache. None keeps debug information.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false -gcflags=all=-dwarf=false
# Collecting garbage less often spends memory to save CPU, in the compiler, the tests and the test cluster.
export GOGC ?= 400

VERSION := $(shell sed -n 's/^appVersion: *"\?\([^"]*\)"\?/\1/p' charts/snapback/Chart.yaml)
ARCH := $(or $(GOARCH),$(shell go env GOHOSTARCH))
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
RELEASE_URL ?= https://github.com/snapback-chaos/snapback/releases/download/v$(VERSION)
PARALLEL ?= 24
export RUN

GO_BUILD := go build -ldflags '-s -w -X github.com/snapback-chaos/snapback/internal/version.Version=$(VERSION)'
TOOLS := test/tools/install
CLUSTER := test/cluster/cluster
BARE := test/cluster/bare
# The race detector needs cgo. RACE=0 goes without, and builds sooner.
RACE ?= 1
RACE_TEST = CGO_ENABLED=$(RACE) go test $(if $(filter 1,$(RACE)),-race)
# Tests are built outside the cluster, which has no route out, and run inside it.
SERVER_FLAGS = -tags cluster -count 1 -timeout 40m -run "$$RUN" $(TESTFLAGS)
IN_CLUSTER = -exec '"$(CURDIR)/$(CLUSTER)" run' $(SERVER_FLAGS)
CLUSTER_TEST = go test $(IN_CLUSTER)

.PHONY: $(shell sed -n 's/^\([a-z0-9-]*\):.*/\1/p' Makefile)

help: ## Print this help
	@awk -F ':.*## ' '/^##@/ {print "\n" substr($$0, 5)} /^[a-z0-9-]+:.*## / {printf "  %-18s %s\n", $$1, $$2}' Makefile
	@printf '\nOptions are in docs/development.md.\n'

##@ Build

build: ## Build the kubectl plugin, bin/kubectl-snapback
	$(GO_BUILD) -o bin/ ./cmd/kubectl-snapback

image: ## Build dist/snapback-image.tar, for GOARCH if given
	@$(TOOLS) image
	GOOS=linux GOARCH=$(ARCH) $(GO_BUILD) -o dist/linux-$(ARCH)/snapback ./cmd/snapback
	.tools/bin/image build dist/linux-$(ARCH)/snapback $(ARCH) localhost/snapback:$(VERSION) dist/snapback-image.tar

push: image ## Push the image to IMAGE=REGISTRY/NAME:TAG, with your Docker credentials
	@.tools/bin/image push dist/snapback-image.tar "$${IMAGE:?give IMAGE=REGISTRY/NAME:TAG}"

dist: image ## Put the chart, the image, the plugin's archives and its krew manifest in dist/
	for platform in $(PLATFORMS); do \
	  GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO_BUILD) -o dist/$${platform/\//-}/ ./cmd/kubectl-snapback; \
	done
	test/tools/package '$(VERSION)' '$(RELEASE_URL)' $(PLATFORMS)

generate: ## Regenerate the generated files
	go generate ./...

##@ Check

lint: ## Run go vet, golangci-lint, shellcheck and actionlint
	@test/tools/lint

test: ## Run every test, on a cluster that it starts and stops unless one is running
	@$(MAKE) test-unit
	@if $(BARE) --check; then $(MAKE) test-bare; else \
	  echo 'NOT RUN: test/bare needs user namespaces.' >&2; \
	  [[ $${CI:-} != true ]]; \
	fi
	@if $(CLUSTER) check; then $(CLUSTER) with $(MAKE) cluster-tiers; else \
	  echo 'NOT RUN: test/integration, test/e2e and test/lifecycle need the test cluster.' >&2; \
	  [[ $${CI:-} != true ]]; \
	fi

cluster-tiers: sample-operator kuberay test-integration build deploy test-e2e test-lifecycle

test-unit: ## Run the tests that need no cluster
	@$(TOOLS) helm
	source test/tools/env.sh && $(RACE_TEST) -run "$$RUN" $(TESTFLAGS) ./...
	go -C test/tools test -run "$$RUN" $(TESTFLAGS) ./image

precompile: ## Do the slow builds that the tests need, and run nothing
	$(RACE_TEST) -run '^$$' ./... >/dev/null
	$(call build_released,.tools/precompiled)

test-bare: build site-operator ## Run test/bare on an API server of its own, which needs no root
	@$(TOOLS) apiserver
	$(RACE_TEST) -exec '"$(CURDIR)/$(BARE)"' $(SERVER_FLAGS) -p 1 -parallel $(PARALLEL) ./test/bare/...

test-integration: ## Run test/integration on the running cluster; RUN=REGEXP picks tests
	$(CLUSTER_TEST) -parallel $(PARALLEL) ./test/sampleoperator ./test/harness
	$(RACE_TEST) $(IN_CLUSTER) -p 1 -parallel $(PARALLEL) ./test/integration/...

test-e2e: site-operator ## Run test/e2e on the running cluster, after `make deploy`
	$(CLUSTER_TEST) -parallel $(PARALLEL) ./test/e2e/...

test-lifecycle: released ## Run test/lifecycle on the running cluster, after `make deploy`
	$(CLUSTER_TEST) -p 1 -parallel 1 ./test/lifecycle/...

test-bench: site-operator ## Run test/bench on the running cluster, after `make deploy`
	GOGC=100 $(CLUSTER_TEST) -p 1 -v -timeout 2h -bench "$${RUN:-.}" -benchtime 1x ./test/bench/...

bench: ## Run the benchmarks, on a cluster that it starts and stops unless one is running
	@$(CLUSTER) with $(MAKE) sample-operator build deploy test-bench

# Some CI systems export KUBE_CONTEXT, so it counts only on make's command line.
demo: ## Show Snapback at work on the test cluster, or on KUBE_CONTEXT=NAME
	@test/demo/demo $(if $(findstring command,$(origin KUBE_CONTEXT)),"$$KUBE_CONTEXT")

##@ Develop

cluster-up: ## Start the test cluster, with cert-manager and the sample operator
	@$(CLUSTER) up
	@$(MAKE) sample-operator

cluster-down: ## Stop the test cluster and delete its state
	@$(CLUSTER) down

deploy: image ## Install or upgrade the chart on the test cluster, with a fresh image
	@$(TOOLS) helm
	$(CLUSTER) load dist/snapback-image.tar
	$(CLUSTER) run helm upgrade --install snapback charts/snapback -n odh-chaos-system --create-namespace --wait
	$(call restart,odh-chaos-system,snapback-webhook)

sample-operator: sample-operator-image site-operator-image ## Rebuild and redeploy the sample operator
	$(CLUSTER) load .tools/images/sample-operator.tar
	$(CLUSTER) run kubectl apply -f test/sampleoperator/manifests
	$(call restart,sample-operator,sample-operator)

# The demo's cluster may have another architecture than this machine, so it gets its own workload image.
fixture-images: sample-operator-image
	GOOS=linux GOARCH=$(ARCH) go -C test/tools build -o ../../.tools/linux-$(ARCH)/ ./workload
	.tools/bin/image build .tools/linux-$(ARCH)/workload $(ARCH) localhost/workload:test .tools/images/demo-workload.tar

sample-operator-image:
	@$(TOOLS) image
	GOOS=linux GOARCH=$(ARCH) $(GO_BUILD) -o .tools/linux-$(ARCH)/sample-operator ./test/sampleoperator
	.tools/bin/image build .tools/linux-$(ARCH)/sample-operator $(ARCH) localhost/sample-operator:test .tools/images/sample-operator.tar

# The upgrade test starts from the last release, which is built from the repository's own history.
RELEASED := 6496a37
define build_released
rm -rf $(1) && mkdir -p $(1) && git archive $(RELEASED) | tar -x -C $(1)
go -C $(1) build -o snapback ./cmd/snapback
endef

released:
	@$(TOOLS) image
	$(call build_released,.tools/released)
	.tools/bin/image build .tools/released/snapback $(ARCH) localhost/snapback:released .tools/images/released.tar
	$(CLUSTER) load .tools/images/released.tar

site-operator:
	$(GO_BUILD) -o bin/site-operator ./test/sampleoperator/site/operator

site-operator-image: site-operator
	@$(TOOLS) image
	.tools/bin/image build bin/site-operator $(ARCH) localhost/site-operator:test .tools/images/site-operator.tar
	$(CLUSTER) load .tools/images/site-operator.tar

kuberay: ## Deploy the KubeRay operator on the test cluster
	@$(TOOLS) kuberay
	$(CLUSTER) load .tools/images/kuberay.tar
	$(CLUSTER) run kubectl apply --server-side -f .tools/manifests/kuberay-crds.yaml -f test/cluster/addons/kuberay.yaml
	$(CLUSTER) run kubectl -n kuberay rollout status deployment/kuberay-operator --timeout 3m

# A rebuilt image keeps its tag, so only a restart puts it to work.
define restart
$(CLUSTER) run kubectl -n $(1) rollout restart deployment/$(2)
$(CLUSTER) run kubectl -n $(1) rollout status deployment/$(2) --timeout 3m
endef
