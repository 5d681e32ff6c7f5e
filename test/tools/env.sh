# shellcheck shell=bash
# Sourced by every script: the pinned versions, where the tools are, and how Go builds.

export K8S_VERSION=${K8S_VERSION:-1.34.3}
export HELM_VERSION=${HELM_VERSION:-4.2.0}

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
TOOLS=$ROOT/.tools
export PATH=$TOOLS/bin:$TOOLS/kubernetes-$K8S_VERSION/bin:$TOOLS/helm-$HELM_VERSION/bin:$TOOLS/node/bin:$TOOLS/lint/bin:$ROOT/bin:$PATH

# One set of flags for products, tests and tools, so that they share a build cache.
export CGO_ENABLED=0 GOFLAGS='-trimpath -buildvcs=false -gcflags=all=-dwarf=false'

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}
