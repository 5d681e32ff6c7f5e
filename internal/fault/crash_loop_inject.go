package fault

import (
	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var crashLoopInject = &Definition{
	Type: "CrashLoopInject", Template: "crash-loop-inject", Danger: High, Expect: Restore,
	Summary: "Gives a Deployment a command that does not exist",
	Fields:  []Field{nameField("Deployment"), containerField},
	Rules:   append(may(toSet, kube.Deployment), toPruneHistory...),
	aim: func(in *Input) Fault {
		return settingContainer(in, "command", change.ValueOf([]string{"/chaos-no-such-command"}))
	},
}
