package audit

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/state"
)

func TestARefusedFieldIsCountedUnderWhatWouldLetItRun(t *testing.T) {
	for rule, reason := range map[policy.Rule]string{policy.Danger: needsDangerous, policy.Namespace: refused} {
		probe := &Probe{fields: []state.Path{state.Keys("data", "mode")}}
		p := planner{Target: &Target{Probes: []*Probe{probe}},
			Admit: func(context.Context, experiment.Spec) error { return policy.Violations{{Rule: rule}} }}
		require.NoError(t, p.admit(t.Context(), probe))
		assert.Equal(t, map[string]int{reason: 1}, (&Plan{Targets: []*Target{p.Target}}).Coverage().NotTested)
	}
}

func TestAnOperatorThatAJobMayNotWatchRefusesAFaultOnlyIfTheUserNamedIt(t *testing.T) {
	workload := kube.Deployment.Named("shop-system", "manager")
	for _, named := range []*kube.Ref{nil, &workload} {
		probe := &Probe{Spec: experiment.Spec{Operator: &workload}}
		p := planner{Target: &Target{}, audit: experiment.Spec{Operator: named},
			Admit: func(_ context.Context, spec experiment.Spec) error {
				if spec.Operator != nil {
					return policy.Violations{{Rule: policy.Namespace, Field: "operator"}}
				}
				return nil
			}}
		require.NoError(t, p.admit(t.Context(), probe))
		assert.Equal(t, named, probe.Spec.Operator)
		assert.Equal(t, named != nil, probe.Refusal != "")
	}
}
