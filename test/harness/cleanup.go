package harness

import (
	"context"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DeleteLater calls a typed client's Delete when the test ends, and does not wait for the object to go.
func (c *Cluster) DeleteLater(remove func(context.Context, string, metav1.DeleteOptions) error, name string) {
	c.T.Cleanup(func() {
		err := remove(c.Ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		// A namespace that is already terminating can answer Conflict.
		if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			assert.NoError(c.T, err, "delete %s", name)
		}
	})
}
