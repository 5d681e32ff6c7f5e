package plugin

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
)

func TestEveryFieldOfEveryFaultHasAFlagInItsHelp(t *testing.T) {
	for _, d := range fault.All {
		o := plugin(t, "", "run", d.Template, "--help")
		assert.Contains(t, o.stdout, d.Summary)
		assert.NotEmpty(t, argumentOf(d).name, "no field of %s takes the argument", d.Type)
		for _, field := range d.Fields {
			assert.Regexp(t, "--"+flagName(field.Name)+`[ \[]`, o.stdout, d.Type)
			assert.Contains(t, o.stdout, field.Help, d.Type)
		}
	}
}

func TestFlagsOverrideAFileAndAddToItsChecks(t *testing.T) {
	fields := fieldsOf(t, plugin(t, fixture(t, "job.yaml"), "run", "-f", "-", "--print",
		"--recovery-timeout=5s", "--dry-run=false", "--set=value=a=b,c", "--checks=svc/web exists"))
	assert.Subset(t, fields, map[string]string{
		"recoveryTimeout": "5s", "dryRun": "false", "value": "a=b,c", "key": "mode",
		"checks": "deploy/web condition=Available\n-n shop-system deploy/manager exists\nsvc/web exists\n",
	})
}

func TestANamespaceIsDeletedOnlyIfNamedAndConfirmed(t *testing.T) {
	run := func(args ...string) output {
		return plugin(t, "", append([]string{"run", "namespace-deletion", "--print"}, args...)...)
	}
	assert.Contains(t, run("--allow-dangerous").stderr, "snapback.chaos/namespace: is required")
	assert.Contains(t, run("shop").stderr, "[danger]")
	assert.Contains(t, run("shop", "-n", "other", "--allow-dangerous").stderr, `the argument says "shop", but --namespace says "other"`)
	assert.Equal(t, map[string]string{"type": "NamespaceDeletion", "namespace": "shop", "dangerLevel": "high", "allowDangerous": "true"},
		fieldsOf(t, run("shop", "--allow-dangerous")))
}

func TestASlipOnTheCommandLineIsFoundBeforeAnythingRuns(t *testing.T) {
	for want, args := range map[string][]string{
		"the nearest is ConfigDrift":           {"run", "config-drfit"},
		"give a fault, --from TEMPLATE or -f":  {"run"},
		"cannot tell the format of report.pdf": {"run", "-f", "-", "--report", "report.pdf"},
		"neither a file nor":                   {"run", "-f", "-", "--expect", filepath.Join(t.TempDir(), "none")},
		"--parallel must be at least 1":        {"run", "-f", "-", "--parallel", "0"},
		"use one of table":                     {"run", "-f", "-", "-o", "wide"},
		"is not FIELD=VALUE":                   {"run", "-f", "-", "--set", "value"},
		"write it with a unit":                 {"run", "-f", "-", "--ttl", "30"},
		"either the experiments' names or":     {"abort"},
	} {
		o := plugin(t, fixture(t, "job.yaml"), args...)
		assert.Contains(t, o.stderr, want)
		assert.Equal(t, 2, o.code, want)
	}
}

func TestKubectlCanCompleteThePluginsArguments(t *testing.T) {
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	assert.Zero(t, Main(t.Context(), []string{"/bin/kubectl_complete-snapback", "run", "config-drift", "--resource-type", ""}, streams))
	assert.Contains(t, out.String(), "ConfigMap\nSecret\n")
}
