package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

// errInvalid is wrapped by the error for a change that the API server, or one of its admission webhooks, will not store.
var errInvalid = errors.New("the API server refuses the change")

// dryRun gives the object as the API server would store it with the edits.
func dryRun(ctx context.Context, client *api.Client, o object, edits ...edit) (after *unstructured.Unstructured, err error) {
	edited := o.DeepCopy()
	for _, e := range edits {
		if err := e.path.Set(edited, e.value); err != nil {
			return nil, fmt.Errorf("%w: %w", errInvalid, err)
		}
	}
	patch, err := jsonpatch.CreateMergePatch(state.ValueOf(o.Object), state.ValueOf(edited.Object))
	if err != nil {
		return nil, err
	}
	var refusal error
	err = api.RetryUntilTimeout(ctx, func(ctx context.Context) (err error) {
		after, err = client.At(o.Ref).Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.FieldManager, DryRun: []string{metav1.DryRunAll}})
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) {
			refusal, err = fmt.Errorf("%w: %w", errInvalid, err), nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("try a change to %s as a dry run: %w", o.Ref, err)
	}
	return after, refusal
}

// chooseValues admits each probe, and gives it the first value that a dry run shows to change its field. It drops those
// that have none. Nothing is sent for a probe that admission refuses.
func (p planner) chooseValues(ctx context.Context) error {
	admitted := map[string]*Probe{}
	type choice struct {
		*Probe
		queue []edit
	}
	var choices []choice
	for number, probe := range p.Probes {
		var queue []edit
		if probe.path != nil {
			queue = slices.DeleteFunc(candidates(p.object, probe, number), func(e edit) bool {
				tried := *probe
				tried.set(e)
				return len(fault.Validate(tried.Spec.Fault)) > 0
			})
			if len(queue) == 0 {
				p.skip(noOtherValue, probe.fields...)
				continue
			}
			probe.set(queue[0])
		}
		key := probe.admissionKey()
		if admitted[key] == nil {
			if err := p.admit(ctx, probe); err != nil {
				return err
			}
			admitted[key] = probe
		}
		like := admitted[key]
		probe.Refusal, probe.Spec.DangerLevel, probe.Spec.AllowDangerous = like.Refusal, like.Spec.DangerLevel, like.Spec.AllowDangerous
		probe.onlyDangerous, probe.Spec.Checks, probe.Spec.Operator = like.onlyDangerous, like.Spec.Checks, like.Spec.Operator
		choices = append(choices, choice{probe, queue})
	}
	p.Probes = nil
	for i, err := range api.Concurrently(choices, func(c choice) error {
		if c.path == nil || c.Refusal != "" {
			return nil
		}
		e, err := p.firstAccepted(ctx, c.queue)
		if err == nil {
			c.set(e)
		}
		return err
	}) {
		switch {
		case errors.Is(err, errInvalid):
			p.skip(noOtherValue, choices[i].fields...)
		case err != nil:
			return err
		default:
			p.Probes = append(p.Probes, choices[i].Probe)
		}
	}
	return nil
}

func (p planner) firstAccepted(ctx context.Context, queue []edit) (edit, error) {
	for tries := 0; len(queue) > 0 && tries < 2*mostCandidates; tries++ {
		e := queue[0]
		after, err := dryRun(ctx, p.Client, p.object, e)
		if err == nil && !e.path.Holds(after, e.path.Get(p.Unstructured)) || err != nil && !errors.Is(err, errInvalid) {
			return e, err
		}
		if queue = queue[1:]; e.value != nil && !securityField(p.object, e.path) {
			queue = append(supported(err, e.path), queue...)
		}
	}
	return edit{}, errInvalid
}
