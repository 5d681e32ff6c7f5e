// Package typed stands for the package of that name in version 7.
package typed

import "sigs.k8s.io/structured-merge-diff/v7/typed"

type (
	Parser     = typed.Parser
	YAMLObject = typed.YAMLObject
)

var NewParser = typed.NewParser
