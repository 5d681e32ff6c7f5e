// Package fieldpath stands for the package of that name in version 7.
package fieldpath

import "sigs.k8s.io/structured-merge-diff/v7/fieldpath"

type (
	Path        = fieldpath.Path
	PathElement = fieldpath.PathElement
	Set         = fieldpath.Set
)
