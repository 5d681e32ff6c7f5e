// Package value stands for the package of that name in version 7.
package value

import "sigs.k8s.io/structured-merge-diff/v7/value"

type FieldList = value.FieldList

var NewValueInterface = value.NewValueInterface
