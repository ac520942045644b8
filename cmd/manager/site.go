package main

import (
	"flag"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"k8s.io/apimachinery/pkg/api/resource"

	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/system/egress"
)

// siteFlags defines the flags that fit the operator to a cluster and its network.
// Once they are parsed, read returns what they and the proxy's variables say.
func siteFlags() (read func() (workerpod.Site, error)) {
	secrets := flag.String("worker-pull-secrets", "", "The Secrets that workers' pods name to pull images, with commas between.")
	bundleDir := flag.String("ca-bundle-dir", "", "A folder of PEM files with further CAs for the manager and workers to trust.")
	assigned := flag.Bool("cluster-assigns-uid", false, "Leave the workers' user and groups to the cluster, as OpenShift demands.")
	labels := flag.String("pod-labels", "team", "The keys of the labels that a worker's pod takes from its run, with commas between.")
	var storage resource.QuantityValue
	flag.Var(&storage, "worker-storage-request", "The ephemeral storage that an agent's container requests, unless its run says. GKE Autopilot would give it 1Gi.")
	return func() (site workerpod.Site, err error) {
		site = workerpod.Site{PullSecrets: splitList(*secrets), ClusterAssignsUID: *assigned, StorageRequest: storage.Quantity}
		for _, name := range site.PullSecrets {
			if faults := validation.IsDNS1123Subdomain(name); len(faults) > 0 {
				return site, fmt.Errorf("--worker-pull-secrets: %q is not the name of a Secret: %s", name, strings.Join(faults, "; "))
			}
		}
		site.LabelKeys = splitList(*labels)
		for _, key := range site.LabelKeys {
			if faults := validation.IsQualifiedName(key); len(faults) > 0 {
				return site, fmt.Errorf("--pod-labels: %q is not the key of a label: %s", key, strings.Join(faults, "; "))
			}
		}
		if site.CABundle, err = egress.ReadBundle(*bundleDir); err != nil {
			return site, fmt.Errorf("--ca-bundle-dir: %w", err)
		}
		site.Proxy, err = egress.ProxyFrom(os.Getenv)
		return site, err
	}
}

// adopt has the manager's own requests go the way that its workers' do. It must come
// before the first of them, since Go reads these variables once.
func adopt(site workerpod.Site) error {
	for _, variable := range site.Proxy.Variables() {
		if err := os.Setenv(variable.Name, variable.Value); err != nil {
			return err
		}
	}
	return egress.Trust(site.CABundle, "")
}
