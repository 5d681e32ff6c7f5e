package fault

import (
	"github.com/snapback-chaos/snapback/internal/change"
)

var ownerRefOrphan = &Definition{
	Type: "OwnerRefOrphan", Template: "owner-ref-orphan", Danger: Medium, Expect: Restore,
	Summary: "Removes an object's owner references",
	Fields:  objectFields(),
	Rules:   setAnything, ClusterRules: setAnything,
	aim: func(in *Input) Fault { return setting(in.object(), change.Keys("metadata", "ownerReferences"), nil) },
}
