//go:build cluster

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

const unmanaged = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: normal}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: frozen}
data: {mode: normal}
immutable: true
`

func TestVerdictWithNoOperatorIsNeverAPass(t *testing.T) {
	t.Parallel()
	for _, expect := range []string{"Restore", "Either"} {
		for name, checks := range map[string]string{
			"no check":                     "",
			"checks that hold regardless":  "configmap/settings exists\nconfigmap/frozen jsonpath={.data.mode}=normal",
			"a check that the undo passes": "configmap/settings jsonpath={.data.mode}=normal",
		} {
			t.Run(expect+" with "+name, func(t *testing.T) {
				t.Parallel()
				c := harness.New(t)
				ns := c.Namespace()
				c.Apply(ns, unmanaged)
				result := c.Run(modeDrift(ns, harness.Fields{"expect": expect, "checks": checks, "recoveryTimeout": "3s"}))
				assert.Equal(t, experiment.Failed, result.Verdict)
				assert.Equal(t, "normal", settingsMode(c, ns))
			})
		}
	}
}

func TestVerdictGivesNoCreditForARepairByHand(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct{ key, edit, by string }{
		"a key put back": {"mode", "s/mode: broken/mode: normal/", "kubectl-edit"},
		"a key removed":  {"added", "/added: broken/d", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			ns := c.Namespace()
			c.Apply(ns, unmanaged)
			job := c.Submit(modeDrift(ns, lengthily, harness.Fields{"key": row.key}))
			c.AwaitInjected(job)
			assert.Equal(t, row.key == "added", strings.Contains(c.JobLogs(job), "is not there now, and will be added"))
			c.Shell(`KUBE_EDITOR="sed -i '$2'" kubectl -n "$1" edit configmap settings`, ns, row.edit)
			assert.Equal(t, row.by, assertEarns(c, job, experiment.Inconclusive, experiment.RecoveredByOther).RecoveredBy)
		})
	}
}

func TestVerdictGivesNoCreditToAnotherManagerThanTheOneNamed(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	job := c.Submit(modeDrift(c.Shop(podless(shop.Spec{})), harness.Fields{"manager": "another-operator"}))
	assert.Equal(t, shop.Manager, assertEarns(c, job, experiment.Inconclusive, experiment.RecoveredByOther).RecoveredBy)
}

func TestVerdictOfARunThatCannotStartChangesNothing(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		fields harness.Fields
		code   experiment.Code
		says   string
	}{
		"a missing target":    {harness.Fields{"name": "absent"}, experiment.PreflightFailed, "/absent does not exist"},
		"an immutable target": {harness.Fields{"name": "frozen"}, experiment.PreflightFailed, "/frozen is immutable"},
		"the same value":      {harness.Fields{"value": "normal"}, experiment.NoEffect, "just as it is now"},
		"a failing check":     {harness.Fields{"checks": "configmap/absent exists"}, experiment.NotSteady, "configmap/absent exists fails"},
		"a missing operator":  {harness.Fields{"operator": "default/deployment/absent"}, experiment.NotSteady, "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			ns := c.Namespace()
			c.Apply(ns, unmanaged)
			state := func() string { return c.Kubectl("-n", ns, "get", "configmap", "settings", "frozen", "-o", "yaml") }
			before := state()
			job := c.Submit(modeDrift(ns, row.fields, harness.Fields{"recoveryTimeout": "2s"}))
			result := assertEarns(c, job, experiment.Inconclusive, row.code)
			assert.Contains(t, result.Findings[0].Message, row.says)
			assert.Zero(t, result.InjectedAt)
			assert.Equal(t, before, state())
		})
	}
}

func TestVerdictOfAnHTTPCheckFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns := c.Shop(shop.Spec{})
	job := c.Submit(modeDrift(ns, harness.Fields{"checks": "service/web:80 http=/redirect?to=/status/200", "recoveryTimeout": "3s"}))
	assertEarns(c, job, experiment.Inconclusive, experiment.NotSteady)
}
