package fault

import (
	"errors"
	"fmt"

	"github.com/snapback-chaos/snapback/internal/kube"
)

var resourceDeletion = &Definition{
	Type: "ResourceDeletion", Template: "resource-deletion", Danger: High, Expect: Restore,
	Summary: "Deletes a namespaced object, and with it its dependents",
	Fields:  objectFields(),
	Rules:   deleteAnything,
	aim: func(in *Input) Fault {
		f := deleting(in.object())
		f.suits = func(t kube.Type) error {
			switch {
			case t.Is(kube.Namespace):
				return errors.New("use NamespaceDeletion to delete a Namespace")
			case !t.Namespaced:
				return fmt.Errorf("%s is cluster-scoped, and only namespaced objects can be deleted", t.Kind)
			}
			return nil
		}
		return f
	},
}
