package fault

import (
	"fmt"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var containerField = Field{Name: "containerName", Help: "the container; the first, if not given"}

// toPruneHistory lets the undo remove the ReplicaSet that a broken pod template leaves in a Deployment's history.
var toPruneHistory = may("list delete", kube.ReplicaSet)

// settingContainer is a fault that sets one field of a container in a Deployment's pod template.
func settingContainer(in *Input, field string, value change.Value) Fault {
	wanted := in.Text(containerField.Name)
	return editing(in.named(kube.Deployment), func(c change.Change) (change.Change, error) {
		containers := []string{"spec", "template", "spec", "containers"}
		for _, container := range kube.Maps(c.Before.Object, containers...) {
			if name := kube.Text(container, "name"); name == wanted || wanted == "" {
				return c.With(change.Keys(containers...).Then(change.Step{Named: name}).Keys(field), value), nil
			}
		}
		return c, fmt.Errorf("%s has no container %q", c.Ref, wanted)
	})
}
