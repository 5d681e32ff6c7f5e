package jobs

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

const (
	// ScenarioLabel and ScenarioType mark a Secret that carries a scenario from the plugin to a Job. A type cannot be
	// changed, so nobody can have the sweeper delete a Secret by marking it.
	ScenarioLabel                   = kube.Prefix + "scenario"
	ScenarioType  corev1.SecretType = ScenarioLabel
	// ScenarioLifetime is when the sweeper deletes such a Secret. The injector reads it as it starts.
	ScenarioLifetime = 15 * time.Minute
)

// storeScenario moves an exploration's steps into a Secret if they hold one, since every submitter can read a Job, or
// if they are too long for an annotation. It goes in the operator's namespace, where the requester can already run pods.
func (h Host) storeScenario(ctx context.Context, spec experiment.Spec) (_ experiment.Spec, remove func(), err error) {
	if spec.Explore == nil || spec.Operator == nil {
		return spec, func() {}, nil
	}
	options := *spec.Explore
	text := state.ValueOf(options.Steps)
	if !experiment.HasSecret(options.Steps) && len(text) <= annotations.MaxValueBytes {
		return spec, func() {}, nil
	}
	secrets := h.Client.Typed.CoreV1().Secrets(spec.Operator.Namespace)
	request, cancel := uninterrupted(ctx)
	defer cancel()
	secret, err := secrets.Create(request, &corev1.Secret{
		GenerateName: "snapback-scenario-", Labels: map[string]string{ScenarioLabel: "true"},
		Type: ScenarioType, Immutable: new(true), Data: map[string][]byte{experiment.ScenarioKey: text},
	}, api.CreateOptions)
	if err != nil {
		return spec, nil, fmt.Errorf("the scenario holds a Secret or is long, so it must reach the Job in a Secret; --local needs none: %w", kube.Redact(err))
	}
	options.Steps, options.Secret = nil, new(kube.Secret.Named(secret.Namespace, secret.Name))
	spec.Explore = &options
	return spec, func() {
		request, cancel := uninterrupted(ctx)
		defer cancel()
		_ = secrets.Delete(request, secret.Name, metav1.DeleteOptions{}) // The sweeper deletes one that stays.
	}, nil
}
