package fault

import (
	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var deploymentScaleZero = &Definition{
	Type: "DeploymentScaleZero", Template: "deployment-scale-zero", Danger: High, Expect: Restore,
	Summary: "Scales a Deployment to zero",
	Fields:  []Field{nameField("Deployment")},
	Rules:   may(toSet, kube.Deployment),
	aim: func(in *Input) Fault {
		return setting(in.named(kube.Deployment), change.Keys("spec", "replicas"), change.ValueOf(0))
	},
}
