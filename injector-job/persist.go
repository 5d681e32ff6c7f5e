package injector

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// patience outlasts an API server's restart and a namespace's deletion, and fits in the pod's grace period.
	patience = 45 * time.Second
	// briefPatience is for a refusal, which seldom lifts by itself.
	briefPatience = 3 * time.Second
)

// persist tries a step again until it succeeds or patience runs out, and returns its last error.
func persist(ctx context.Context, step func(context.Context) error) error {
	began := time.Now()
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, 500*time.Millisecond) {
		err := step(ctx)
		limit := patience
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsUnauthorized(err) {
			limit = briefPatience
		}
		if err == nil || time.Since(began) > limit {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}
