package experiment

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// Problems is all that is wrong with an experiment's annotations.
type Problems []fault.Problem

func (p Problems) Error() string {
	var lines []string
	for _, problem := range p {
		lines = append(lines, kube.Prefix+problem.Field+": "+problem.Message)
	}
	return strings.Join(lines, "; ")
}

// Fields picks out the annotations that an experiment's author writes, named without their prefix.
func Fields(annotations map[string]string) map[string]string {
	fields := map[string]string{}
	for key, value := range annotations {
		if name, ours := strings.CutPrefix(key, kube.Prefix); ours && !slices.Contains(WrittenAnnotations, key) {
			fields[name] = value
		}
	}
	return fields
}

// Parse reads an experiment from a Job's annotations, offline. It passes over the keys that Snapback itself writes.
// Where there are problems the Spec holds what could be read, and its Fault.Definition is nil if the type could not.
func Parse(annotations map[string]string) (Spec, Problems) {
	given := Fields(annotations)
	definition, found := fault.Find(given["type"])
	if !found {
		return Spec{}, Problems{{Field: "type", Message: unknownType(given["type"])}}
	}
	in := fault.NewInput(given)
	common := CommonFields(definition)
	reportMisspelt(in, annotations)
	in.Declare(common...)
	in.Namespace = in.Text("namespace")
	spec := Spec{
		Fault:              definition.New(in),
		Namespace:          in.Namespace,
		DangerLevel:        fault.Danger(in.Text("dangerLevel")),
		AllowDangerous:     in.Text("allowDangerous") == "true",
		TTL:                in.Duration("ttl", time.Second),
		RecoveryTimeout:    in.Duration("recoveryTimeout", time.Second),
		Settle:             in.Duration("settle", 0),
		Expect:             fault.Expectation(in.Text("expect")),
		Operator:           parseOperator(in),
		Manager:            in.Text("manager"),
		Checks:             parseChecks(in),
		MaxReconcileCycles: in.Int("maxReconcileCycles", 1, 100_000),
		AcceptIrreversible: parseHazards(in),
		DryRun:             in.Text("dryRun") == "true",
		Component:          in.Text("component"),
		Description:        in.Text("description"),
	}
	reportContradictions(in, spec)
	reportUnknown(in, given, slices.Concat(common, definition.Fields))
	return spec, in.Problems
}

func unknownType(given string) string {
	types := fault.Types()
	if given = strings.TrimSpace(given); given == "" {
		return "is required: one of " + strings.Join(types, ", ")
	}
	return fmt.Sprintf("%.80q is not a supported fault; the nearest is %s", given, nearest(given, types))
}

func reportContradictions(in *fault.Input, spec Spec) {
	if spec.Expect == fault.Tolerate && in.Text("checks") == "" && in.Text("operator") == "" {
		in.Report("expect", errors.New("with Tolerate, give checks or operator: without either, nothing could be seen to fail"))
	}
	if spec.TTL > 0 && spec.Settle >= spec.TTL {
		in.Report("settle", fmt.Errorf("%s is not shorter than the ttl of %s, so no recovery could count", spec.Settle, spec.TTL))
	}
	if strings.EqualFold(spec.Manager, kube.FieldManager) {
		in.Report("manager", errors.New("the undo by Snapback is never a recovery; name the operator's field manager"))
	}
}

// reportMisspelt finds the keys that were meant for Snapback and would go unread. Without its checks, say, an
// experiment could pass.
func reportMisspelt(in *fault.Input, annotations map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if name, misspelt := underNearPrefix(key); misspelt && len(in.Problems) < mostReported {
			in.Report(name, fmt.Errorf("is misspelt as %.80q", key))
		}
	}
}

const mostReported = 20

func reportUnknown(in *fault.Input, given map[string]string, fields []fault.Field) {
	known := []string{"type"}
	for _, field := range fields {
		known = append(known, field.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) && len(in.Problems) < mostReported {
			in.Report(name, fmt.Errorf("is not known for this fault; did you mean %s%s?", kube.Prefix, nearest(name, known)))
		}
	}
}

var workloads = map[string]kube.Type{
	"deployment": kube.Deployment, "deploy": kube.Deployment, "statefulset": kube.StatefulSet, "sts": kube.StatefulSet,
	"daemonset": kube.DaemonSet, "ds": kube.DaemonSet, "replicaset": kube.ReplicaSet, "rs": kube.ReplicaSet, "pod": kube.Pod,
}

func parseOperator(in *fault.Input) *kube.Ref {
	text := in.Text("operator")
	if text == "" {
		return nil
	}
	if parts := strings.Split(text, "/"); len(parts) == 3 && validObject(parts[0], parts[2]) == nil {
		kind := strings.TrimSuffix(strings.ToLower(parts[1]), ".apps")
		for _, name := range []string{kind, strings.TrimSuffix(kind, "s")} {
			if t, known := workloads[name]; known {
				return new(t.Named(parts[0], parts[2]))
			}
		}
	}
	in.Report("operator", fmt.Errorf("%.80q is not NAMESPACE/KIND/NAME, with a KIND of deployment, statefulset, daemonset, replicaset or pod", text))
	return nil
}

func validObject(namespace, name string) error {
	if wrong := validation.IsDNS1123Label(namespace); len(wrong) > 0 {
		return fmt.Errorf("namespace %.80q is not valid: %s", namespace, wrong[0])
	}
	if wrong := fault.ValidName(name); len(wrong) > 0 {
		return fmt.Errorf("name %.80q is not valid: %s", name, wrong[0])
	}
	return nil
}

func parseHazards(in *fault.Input) []Hazard {
	var accepted []Hazard
	for name := range strings.SplitSeq(in.Text("acceptIrreversible"), ",") {
		switch hazard := Hazard(strings.ToLower(strings.TrimSpace(name))); {
		case slices.Contains(Hazards, hazard):
			accepted = append(accepted, hazard)
		case hazard != "":
			in.Report("acceptIrreversible", fmt.Errorf("%.80q is not one of %s", name, strings.Join(texts(Hazards), ", ")))
		}
	}
	return accepted
}
