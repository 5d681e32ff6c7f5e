package fault

import (
	"github.com/snapback-chaos/snapback/internal/kube"
)

var secretDeletion = &Definition{
	Type: "SecretDeletion", Template: "secret-deletion", Danger: High, Expect: Restore,
	Summary: "Deletes a Secret",
	Fields:  []Field{nameField("Secret")},
	Rules:   may(toDelete, kube.Secret),
	aim:     func(in *Input) Fault { return deleting(in.named(kube.Secret)) },
}
