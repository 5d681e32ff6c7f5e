package fault

import (
	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var imageCorrupt = &Definition{
	Type: "ImageCorrupt", Template: "image-corrupt", Danger: High, Expect: Restore,
	Summary: "Points a Deployment at an image that cannot be pulled",
	Fields: []Field{
		nameField("Deployment"), containerField,
		{Name: "image", Help: "the image to set", Default: "chaos.invalid/corrupt:none"},
	},
	Rules: append(may(toSet, kube.Deployment), toPruneHistory...),
	aim:   func(in *Input) Fault { return settingContainer(in, "image", change.ValueOf(in.Text("image"))) },
}
