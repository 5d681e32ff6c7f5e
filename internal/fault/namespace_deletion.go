package fault

import (
	"slices"
	"time"

	"github.com/snapback-chaos/snapback/internal/kube"
)

var namespaceDeletion = &Definition{
	Type: "NamespaceDeletion", Template: "namespace-deletion", Danger: High, Expect: Restore,
	Summary: "Deletes a namespace and all that is in it",
	TTL:     600 * time.Second, RecoveryTimeout: 300 * time.Second,
	Typical: &Typical{RecoveryMillis: Range{30_000, 300_000}, ReconcileCycles: Range{3, 10}},
	// Bindings inside the namespace would go with it, so even its contents take cluster-wide rights.
	ClusterRules: slices.Concat(deleteAnything, may("watch", anything)),
	aim:          func(in *Input) Fault { return deleting(kube.Namespace.Named("", in.Namespace)) },
}
