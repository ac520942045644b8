#!/usr/bin/env bash
# Deploys the operator in the current kubectl context, and waits until it is ready.
#
#   make deploy IMG=registry/manager:tag [WORKER_IMG=registry/worker:tag] [OVERLAY=config/overlays/s3]
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=hack/kustomize.sh
source "$root/hack/kustomize.sh"

[ -n "${1:-}" ] || usage
manager=$1
worker=${2:-$(worker_image "$manager")}
need_kubectl
manifests=$(render "${3:-$root/config/default}" "$(with_images "$manager" "$worker")")

# Kubernetes gives a claim the default class as soon as there is one.
claim_lacks_class() {
  [[ $manifests == *'claimName: agentrun-store'* ]] &&
    [ "$(kubectl -n agentrun-system get pvc agentrun-store -o 'jsonpath={.status.phase}{.spec.storageClassName}')" = Pending ] &&
    [[ $manifests != *storageClassName:* ]]
}

# Where the cluster has mutating admission policies, plain kubectl records its user too.
record_users() {
  local served
  served=$(kubectl api-resources --api-group admissionregistration.k8s.io --no-headers | awk '$NF == "MutatingAdmissionPolicy" { print $(NF - 2) }')
  [ -z "$served" ] ||
    sed "s|^apiVersion: .*|apiVersion: $served|" "$root/config/components/record-users/policy.yaml" | kubectl apply --server-side --force-conflicts -f -
}

say "Deploying $manager in the context $(kubectl config current-context)"
kubectl apply --server-side --force-conflicts -f - <<<"$manifests" >/dev/null
record_users >/dev/null
kubectl wait --for condition=Established crd -l app.kubernetes.io/name=agentrun >/dev/null
if claim_lacks_class; then
  die "the cluster has no default StorageClass, so the manager gets no volume. It starts once you mark one:
  kubectl annotate storageclass NAME storageclass.kubernetes.io/is-default-class=true"
fi
if ! kubectl -n agentrun-system rollout status deployment/agentrun-manager --timeout "${DEPLOY_TIMEOUT:-3m}"; then
  kubectl -n agentrun-system get pods,pvc >&2
  kubectl -n agentrun-system events --types Warning >&2
  kubectl -n agentrun-system logs deployment/agentrun-manager --tail 30 >&2 || true
  die "the manager did not become ready"
fi
