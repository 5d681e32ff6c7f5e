# shellcheck shell=bash
# Sourced by the cluster's scripts: where its state is, and the environment of whatever runs in it.

# shellcheck source=test/tools/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/env.sh"

STATE=${SNAPBACK_CLUSTER_STATE:-/var/lib/snapback-test-cluster}

# Points every client at this cluster, and drops settings that would send one elsewhere.
use_cluster() {
  export SNAPBACK_CLUSTER_STATE=$STATE SNAPBACK_TEST_KUBECONFIG=$STATE/super-admin.conf
  export KUBECONFIG=$SNAPBACK_TEST_KUBECONFIG KUBECACHEDIR=$STATE/kubectl-cache
  export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=true
  unset "${!HELM_KUBE@}" HELM_NAMESPACE CONTAINERD_ADDRESS HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
}

# Retries a command for up to three minutes.
await() {
  local deadline=$((SECONDS + 180))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.2
  done
}

import_image() { ctr --namespace k8s.io images import --local "$1" >/dev/null; }
api_ready() { kubectl get --raw /readyz; }
