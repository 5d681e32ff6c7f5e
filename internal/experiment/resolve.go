package experiment

import (
	"fmt"
	"slices"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// Resolve completes the types of the target and of the checks from the cluster's discovery. An error for which
// meta.IsNoMatchError holds, or that wraps fault.ErrUnsuitable, is the author's to mend.
func (s Spec) Resolve(client *kube.Client) (Spec, error) {
	var err error
	if s.Fault, err = s.Fault.Resolve(client); err != nil {
		return s, &ResolveError{Field: "kind", Err: err}
	}
	s.Checks = slices.Clone(s.Checks)
	for i, check := range s.Checks {
		t, err := client.ResolveResource(check.Resource)
		if err != nil {
			return s, &ResolveError{Field: "checks", Err: fmt.Errorf("%q: %w", check.Resource, err)}
		}
		s.Checks[i].Ref = t.Named(check.Ref.Namespace, check.Ref.Name)
	}
	return s, nil
}

// ResolveError names the field whose type Resolve could not complete.
type ResolveError struct {
	Field string
	Err   error
}

func (e *ResolveError) Error() string { return kube.Prefix + e.Field + ": " + e.Err.Error() }

func (e *ResolveError) Unwrap() error { return e.Err }
