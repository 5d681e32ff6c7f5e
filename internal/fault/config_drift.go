package fault

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var configDrift = &Definition{
	Type: "ConfigDrift", Template: "config-drift", Danger: Low, Expect: Either,
	Summary: "Overwrites one key of a ConfigMap or Secret",
	Typical: &Typical{RecoveryMillis: Range{1_000, 30_000}, ReconcileCycles: Range{1, 1}},
	Fields: []Field{
		{Name: "resourceType", Help: "the target's kind", Required: true, Choices: []string{kube.ConfigMap.Kind, kube.Secret.Kind}},
		nameField("ConfigMap or Secret"),
		{Name: "key", Help: "the key to overwrite or add", Required: true, validate: validation.IsConfigMapKey},
		{Name: "value", Help: "the text to write, which may be empty", Required: true, Verbatim: true},
	},
	Rules: append(may(toSet+" list", kube.ConfigMap), may(toSet, kube.Secret)...),
	Marks: &kube.ConfigMap,
	aim: func(in *Input) Fault {
		target, key, value := in.named(kube.ConfigMap), in.Text("key"), in.Text("value")
		if in.Text("resourceType") == kube.Secret.Kind {
			target.Type = kube.Secret
		}
		return editing(target, func(c change.Change) (change.Change, error) {
			text, binary := change.Keys("data", key), change.Keys("binaryData", key)
			switch {
			case change.Keys("immutable").Holds(c.Before, change.ValueOf(true)):
				return c, fmt.Errorf("%s is immutable, so its data cannot drift", target)
			case target.Is(kube.Secret):
				return c.With(text, change.ValueOf([]byte(value))), nil
			case binary.Get(c.Before) != nil:
				return c.With(binary, change.ValueOf([]byte(value))), nil
			}
			return c.With(text, change.ValueOf(value)), nil
		})
	},
}
