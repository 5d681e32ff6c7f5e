package fault

import (
	"strings"

	"github.com/snapback-chaos/snapback/internal/change"
)

var finalizerBlock = &Definition{
	Type: "FinalizerBlock", Template: "finalizer-block", Danger: Medium, Expect: Tolerate,
	Summary: "Adds a finalizer that nothing removes",
	Fields: objectFields(Field{Name: "finalizer", Help: "the finalizer", Default: "block.snapback.chaos/hold", validate: func(name string) []string {
		if !strings.Contains(name, "/") {
			return []string{"must have a domain, such as example.com/hold; names without one are Kubernetes' own"}
		}
		return validKey(name)
	}}),
	Rules: setAnything, ClusterRules: setAnything,
	aim: func(in *Input) Fault {
		name := in.Text("finalizer")
		return setting(in.object(), change.Keys("metadata", "finalizers").Then(change.Step{Member: name}), change.ValueOf(name))
	},
}
