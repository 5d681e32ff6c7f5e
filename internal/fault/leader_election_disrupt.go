package fault

import (
	"github.com/snapback-chaos/snapback/internal/kube"
)

var leaderElectionDisrupt = &Definition{
	Type: "LeaderElectionDisrupt", Template: "leader-election-disrupt", Danger: High, Expect: Restore,
	Summary: "Deletes the Lease that elects a leader",
	Fields:  []Field{nameField("Lease")},
	Rules:   may(toDelete, kube.Lease),
	aim:     func(in *Input) Fault { return deleting(in.named(kube.Lease)) },
}
