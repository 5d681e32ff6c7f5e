package audit

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/fields"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// probe is a fault that fits an object.
type probe struct {
	fault string
	// what ends the experiment's name, and harm completes "… should restore Service/web after".
	what, harm string
	fields     given
}

// given holds a fault's fields as its annotations will.
type given map[string]string

const (
	// drifted is what faults write. It is valid as a label's value and as a port's name.
	drifted = "snapback-drift"
	// maxKeys is how many keys of one ConfigMap or Secret are drifted.
	maxKeys = 8
)

// probesFor lists the faults on what the maker wrote, mildest first.
func probesFor(s subject, autoscaled bool) []probe {
	switch {
	case s.Is(kube.Namespace):
		return []probe{{"NamespaceDeletion", "delete", "it is deleted", nil}}
	case s.Is(kube.Pod):
		return podProbes(s)
	}
	return slices.Concat(contentProbes(s, autoscaled), metadataProbes(s), deletionProbes(s))
}

// podProbes only kills: a controller answers a changed pod with a second one, which would be left behind.
func podProbes(s subject) []probe {
	selector := labels.Set{}
	for _, key := range s.keys("metadata", "labels") {
		selector[key] = s.GetLabels()[key]
	}
	if len(selector) == 0 || !fault.Replaceable(s.Unstructured) || !kube.HasCondition(s.Unstructured, "Ready", "True") {
		return nil
	}
	return []probe{{"PodKill", "kill", "it is killed", given{"labelSelector": selector.String()}}}
}

func (s subject) addressed(own given) given {
	all := given{"apiVersion": s.APIVersion(), "kind": s.Kind, "name": s.Name}
	maps.Copy(all, own)
	return all
}

func (s subject) mutation(what, harm string, path change.Path, value string) probe {
	return probe{"CRDMutation", what, harm, s.addressed(given{"path": path.String(), "value": value})}
}

func contentProbes(s subject, autoscaled bool) []probe {
	switch {
	case s.Is(kube.ConfigMap, kube.Secret):
		return dataProbes(s)
	case s.Is(kube.Service):
		return serviceProbes(s)
	case s.Is(kube.Deployment):
		return deploymentProbes(s, autoscaled)
	case s.Is(kube.RoleBinding) && s.wrote("subjects"):
		return []probe{{"RBACRevoke", "subjects", "its subjects are removed", given{"bindingType": s.Kind, "bindingName": s.Name}}}
	}
	return nil
}

func (s subject) dataKeys() []string {
	if !s.Is(kube.ConfigMap, kube.Secret) || change.Keys("immutable").Holds(s.Unstructured, change.ValueOf(true)) {
		return nil
	}
	return slices.Concat(s.keys("data"), s.keys("binaryData"))
}

func dataProbes(s subject) (probes []probe) {
	keys := s.dataKeys()
	for _, key := range keys[:min(len(keys), maxKeys)] {
		probes = append(probes, probe{"ConfigDrift", "key-" + key, "its key " + key + " is overwritten",
			given{"resourceType": s.Kind, "name": s.Name, "key": key, "value": drifted}})
	}
	return probes
}

func serviceProbes(s subject) (probes []probe) {
	if selector, _, _ := unstructured.NestedStringMap(s.Object, "spec", "selector"); len(selector) > 0 && s.wrote("spec", "selector") {
		first := slices.Min(slices.Collect(maps.Keys(selector)))
		probes = append(probes, s.mutation("selector", "its selector is changed", change.Keys("spec", "selector", first), drifted))
	}
	if ports := kube.Maps(s.Object, "spec", "ports"); len(ports) > 0 && s.wrote("spec", "ports") {
		step := change.Step{Named: kube.Text(ports[0], "name")}
		if step.Named == "" {
			step.Index = new(0)
		}
		probes = append(probes, s.mutation("port", "a target port is changed", change.Keys("spec", "ports").Then(step).Keys("targetPort"), drifted))
	}
	return probes
}

func deploymentProbes(s subject, autoscaled bool) (probes []probe) {
	if s.wrote("spec", "replicas") && kube.Number(s.Object, "spec", "replicas") > 0 && !autoscaled {
		probes = append(probes, probe{"DeploymentScaleZero", "replicas", "it is scaled to zero", given{"name": s.Name}})
	}
	for _, p := range []probe{{fault: "ImageCorrupt", what: "image"}, {fault: "CrashLoopInject", what: "command"}} {
		if container := s.containerWith(p.what); container != "" {
			p.harm, p.fields = "the "+p.what+" of its container "+strconv.Quote(container)+" is broken", given{"name": s.Name, "containerName": container}
			probes = append(probes, p)
		}
	}
	return probes
}

// containerWith names the first container in which the maker set a field.
func (s subject) containerWith(field string) string {
	containers := []string{"spec", "template", "spec", "containers"}
	for _, path := range under(s.written, containers...) {
		if len(path) == len(containers)+2 && fields.Under(path[len(containers)+1:], field) {
			container, _ := fields.Lookup(s.Unstructured, path[:len(containers)+1]).(map[string]any)
			return kube.Text(container, "name")
		}
	}
	return ""
}

// bookkeeping matches the labels and annotations that record a moment, and so need not come back the same.
var bookkeeping = regexp.MustCompile(`(?i)hash|checksum|digest|sha\d|time|date|last|revision|generation|[a-z]-at$|(?-i:[a-z]At$)`)

func metadataProbes(s subject) (probes []probe) {
	first := func(field string) string {
		for _, key := range s.keys("metadata", field) {
			if name := key[strings.LastIndex(key, "/")+1:]; !bookkeeping.MatchString(name) && !strings.HasPrefix(key, kube.Prefix) {
				return key
			}
		}
		return ""
	}
	if key := first("labels"); key != "" {
		probes = append(probes, probe{"LabelStomping", "label", "its label " + key + " is overwritten", s.addressed(given{"labelKey": key, "newValue": drifted})})
	}
	// CRDMutation takes no role or binding.
	if key := first("annotations"); key != "" && s.Group != kube.RBACGroup {
		probes = append(probes, s.mutation("annotation", "its annotation "+key+" is overwritten", change.Keys("metadata", "annotations", key), drifted))
	}
	if s.wrote("metadata", "ownerReferences") {
		probes = append(probes, probe{"OwnerRefOrphan", "owner", "its owner references are removed", s.addressed(nil)})
	}
	return probes
}

func deletionProbes(s subject) []probe {
	switch {
	case s.Is(kube.PersistentVolumeClaim):
		// Even a passing operator would bring back an empty volume.
		return nil
	case s.Is(kube.Secret):
		return []probe{{"SecretDeletion", "delete", "it is deleted", given{"name": s.Name}}}
	}
	return []probe{{"ResourceDeletion", "delete", "it is deleted", s.addressed(nil)}}
}
