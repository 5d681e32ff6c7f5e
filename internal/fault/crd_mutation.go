package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var crdMutation = &Definition{
	Type: "CRDMutation", Template: "crd-mutation", Danger: Medium, Expect: Either,
	Summary: "Sets one field of any object",
	Fields: objectFields(
		Field{Name: "path", Help: `the field, such as spec.ports[0].port or data["app.yaml"]`},
		Field{Name: "field", Help: "the field under spec, in place of path"},
		Field{Name: "value", Help: "the value as JSON, where null removes the field; other text is a string", Required: true, Verbatim: true},
	),
	Rules: slices.Concat(setAnything, toPruneHistory), ClusterRules: setAnything,
	aim: func(in *Input) Fault {
		in.oneOf("path", "field")
		given, text := "path", in.Text("path")
		if in.Text("field") != "" {
			given, text = "field", "spec."+in.Text("field")
		}
		path, err := change.ParsePath(text)
		if err == nil {
			err = mutable(path)
		}
		if err != nil {
			in.Report(given, fmt.Errorf("%.80q: %w", text, err))
		}
		value := change.Value(in.Text("value"))
		if !json.Valid(value) {
			value = change.ValueOf(in.Text("value"))
		}
		f := setting(in.object(), path, value)
		f.suits = func(t kube.Type) error {
			// OpenShift serves the same roles and bindings under a second group.
			if t.Group == kube.RBACGroup || t.Group == "authorization.openshift.io" {
				return errors.New("a changed role or binding could grant new rights; use RBACRevoke")
			}
			return nil
		}
		return f
	},
}

// mutable refuses fields whose change could not be taken back, or would reach past the one field.
func mutable(path change.Path) error {
	switch top := path[0].Key; {
	case top == "metadata":
		if len(path) != 3 || !path.Under(top, "labels") && !path.Under(top, "annotations") {
			return errors.New("of the metadata, only a single label or annotation can be set")
		}
		if wrong := validKey(path[2].Key); len(wrong) > 0 {
			return errors.New(wrong[0])
		}
	case slices.Contains([]string{"apiVersion", "kind", "status", "immutable", "stringData"}, top):
		return fmt.Errorf("%s cannot be set and then put back", top)
	case path.Under("spec", "activeDeadlineSeconds"), path.Under("spec", "ttlSecondsAfterFinished"):
		return errors.New("it would end or delete a pod or a Job for good")
	case path[len(path)-1].Key == "":
		return errors.New("name a field of the list item, or the whole list")
	}
	return nil
}
