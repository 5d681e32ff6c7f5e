package fault

import (
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/snapback-chaos/snapback/internal/change"
)

var labelStomping = &Definition{
	Type: "LabelStomping", Template: "label-stomping", Danger: Medium, Expect: Restore,
	Summary: "Overwrites or deletes a label",
	Fields: objectFields(
		Field{Name: "labelKey", Help: "the label", Required: true, validate: validKey},
		Field{Name: "action", Help: "what to do to it", Default: "overwrite", Choices: []string{"overwrite", "delete"}},
		Field{Name: "newValue", Help: "the value to overwrite it with", Default: "chaos-stomped", validate: content.IsLabelValue},
	),
	Rules: setAnything, ClusterRules: setAnything,
	aim: func(in *Input) Fault {
		var value change.Value
		if in.Text("action") == "overwrite" {
			value = change.ValueOf(in.Text("newValue"))
		}
		return setting(in.object(), change.Keys("metadata", "labels", in.Text("labelKey")), value)
	},
}
