package policy

import (
	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// checkRecordName: a namespace deletion may not overwrite someone's ConfigMap with its record.
func checkRecordName(s Submission) Violations {
	if !s.Facts.RecordTaken {
		return nil
	}
	return NonChaosConfigMap.refuse("namespace", "%s is not Snapback's, and has the name that the rollback record needs; rename or delete it",
		kube.ConfigMap.Named(s.Namespace, RecordName(s.Spec.Fault)))
}

// RecordName names the ConfigMap that records a namespace deletion. It is empty for any other fault.
func RecordName(f fault.Fault) string {
	if f.Action != change.Delete || !f.Target.Is(kube.Namespace) {
		return ""
	}
	return "chaos-rollback-ns-" + f.Target.Name
}

// IsRecord tells a rollback record by its labels.
func IsRecord(labels map[string]string) bool {
	return labels[kube.ManagedByLabel] == kube.AppName && labels[kube.Prefix+"rollback"] != ""
}
