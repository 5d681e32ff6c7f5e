package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/snapback-chaos/snapback/internal/plugin/manifest"
)

func TestFilesAsPeopleSaveThemGiveTheCleanFilesResult(t *testing.T) {
	for _, name := range []string{"job.yaml", "chaos.yaml"} {
		clean := fixture(t, name)
		want := fieldsOf(t, plugin(t, clean, "convert", "-f", "-"))
		compact, err := yaml.YAMLToJSON([]byte(clean))
		require.NoError(t, err)
		asJSON := string(compact)
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)

		for form, text := range map[string]string{
			"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
			"BOM":             "\ufeff" + clean,
			"UTF-16":          utf16,
			"empty documents": "---\n# nothing\n---\n" + clean + "---\n---\n",
			"other kinds":     "kind: Kustomization\n---\n" + clean,
			"JSON":            asJSON,
			"JSON with tabs":  strings.Replace(asJSON, "{", "{\r\n\t", 1),
			"escaped JSON":    strings.NewReplacer("🛒", `\ud83d\uded2`, "/", `\/`).Replace(asJSON),
			"List":            `{"kind": "List", "items": [` + asJSON + `]}`,
			"array":           "[" + asJSON + "]",
			"unquoted values": strings.ReplaceAll(clean, `"`, ""),
			"letter case":     strings.NewReplacer("kind: Job", "Kind: job", "blastRadius", "blastradius", "PodKill", "podkill").Replace(clean),
		} {
			t.Run(name+" "+form, func(t *testing.T) {
				assert.Equal(t, want, fieldsOf(t, plugin(t, text, "convert", "-f", "-")))
			})
		}
	}
}

func TestAnUnquotedValueIsTheTextThatWasTyped(t *testing.T) {
	for _, typed := range []string{"030", "1.10", "1e3", "yes", "True", "2024-01-02", "0x1F"} {
		assert.Equal(t, typed, fieldsOf(t, plugin(t, fixture(t, "job.yaml", `"30"`, typed), "convert", "-f", "-"))["value"])
	}
}

func TestValidateNamesTheLineOfEachProblem(t *testing.T) {
	const cronJob = "kind: CronJob\nmetadata: {name: nightly}\nspec:\n  schedule: 0 2 * * *\n  jobTemplate:\n    metadata:\n" +
		"      annotations: {snapback.chaos/type: PodKill, snapback.chaos/namespace: shop, snapback.chaos/labelSelector: a=b}\n"
	job := func(changes ...string) string { return fixture(t, "job.yaml", changes...) }
	for want, text := range map[string]string{
		"stdin:10: [spec] snapback.chaos/keys: is not known for this fault; did you mean snapback.chaos/key?": job("/key", "/keys"),

		"stdin:7: [namespace]": job("namespace: shop", "namespace: kube-system"),
		"stdin:11: metadata.annotations.snapback.chaos/value: must be text":      job(`"30"`, "{}"),
		"stdin:11: metadata.annotations.snapback.chaos/value: null is ambiguous": job(`"30"`, "null"),
		"stdin:10: metadata.annotations.snapback.chaos/name: repeats line 9":     job("/key", "/name"),
		`stdin:1: kind "Jbo" is not`:                                             job("kind: Job", "kind: Jbo"),
		"stdin:31: [spec] snapback.chaos/resourceType":                           job() + "---\n" + job("ConfigMap", "Pod"),
		"line 5: did not find expected key":                                      "kind: Job\nmetadata:\n  annotations:\n    a: b\n   c: d\n",
		"line 5: did not find expected ',' or '}'":                               "{\n\"metadata\": {\n\"a\": 1,\n\"b\": 2\n\"c\": 3}}",
		"stdin is not valid YAML or JSON: line 4":                                job("  name: drift", "\tname: drift"),
		"stdin:1: [schedule] concurrencyPolicy Allow":                            cronJob,
		"there is no experiment in stdin":                                        "# nothing\n",
		"stdin is larger than 10 MiB":                                            strings.Repeat("#", manifest.MaxBytes+1),
	} {
		o := plugin(t, text, "validate", "-f", "-")
		assert.Contains(t, o.stdout, want)
		assert.Equal(t, 1, o.code, want)
	}
	assert.Equal(t, output{stdout: "1 valid experiment\n"}, plugin(t, cronJob+"  suspend: true\n", "validate", "-f", "-"))
}

func TestValidateTellsNotesFromProblems(t *testing.T) {
	assert.Equal(t, output{
		stdout: "1 valid experiment\n",
		stderr: "note: stdin:1: these fields are no error, but Snapback ignores them: spec.tier\n" +
			"note: stdin:29: skipped: not a Job, CronJob or ChaosExperiment\n",
	}, plugin(t, fixture(t, "chaos.yaml")+"---\nkind: Kustomization\n", "validate", "-f", "-"))
}

func TestAFolderIsReadAtAnyDepthAndABadFileHidesNoOther(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	write("a.YML", fixture(t, "job.yaml"))
	write("deep/b.yaml", fixture(t, "chaos.yaml"))
	write(".git/c.yaml", "{")
	write("README.md", "{")
	assert.Equal(t, "2 valid experiments\n", plugin(t, "", "validate", "-f", folder).stdout)

	write("0.json", "{")
	write("z.yaml", fixture(t, "job.yaml", "ConfigMap", "Pod"))
	o := plugin(t, "", "validate", "-f", folder)
	assert.Contains(t, o.stdout, "0.json is not valid")
	assert.Contains(t, o.stdout, "z.yaml:8: [spec]")
}

func TestAnExportedJobLosesWhatTheClusterAdded(t *testing.T) {
	exported := fixture(t, "job.yaml", "  annotations:\n", `  uid: "1"
  labels: {team: a, snapback.chaos/verdict: Resilient, batch.kubernetes.io/controller-uid: "1", job-name: old}
  annotations:
    snapback.chaos/result: '{}'
    snapback.chaos/requester: '{}'
`)
	assert.Equal(t, plugin(t, fixture(t, "job.yaml", "  annotations:\n", "  labels: {team: a}\n  annotations:\n"), "convert", "-f", "-"),
		plugin(t, exported, "convert", "-f", "-"))
}

func TestNamespacesAreSwappedEverywhereAndAtOnce(t *testing.T) {
	fields := fieldsOf(t, plugin(t, fixture(t, "job.yaml"), "convert", "-f", "-", "--swap-namespace", "shop=shop-system", "--swap-namespace", "shop-system=ops"))
	assert.Equal(t, "shop-system", fields["namespace"])
	assert.Equal(t, "ops/deployment/manager", fields["operator"])
	assert.Equal(t, "deploy/web condition=Available\n-n ops deploy/manager exists", fields["checks"])
}

func TestAFaultNeverLandsInANamespaceThatTheUserTriedToLeave(t *testing.T) {
	for want, flag := range map[string]string{`no experiment names the namespace "shpo"`: "--swap-namespace=shpo=test", "--swap-namespace shop=test": "-n=test"} {
		o := plugin(t, fixture(t, "job.yaml"), "run", "-f", "-", "--print", flag)
		assert.Contains(t, o.stderr, want)
		assert.Equal(t, 2, o.code)
		assert.Empty(t, o.stdout)
	}
}
