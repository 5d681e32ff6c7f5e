package audit

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v7/value"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/state"
)

// The reasons for which a field is not tested. Each completes "12 fields:".
const (
	notSelected    = "left out by --faults"
	needsDangerous = "need --allow-dangerous"
	noOtherValue   = "the API server accepts no other value"
	couldLoseData  = "a change could destroy data"
	wouldLoosen    = "a change could loosen security"
	records        = "record a time or a hash"
	othersDecide   = "an autoscaler decides them"
	refused        = "refused by the rules or by preflight"
	defaulted      = "not repaired, but hold the API server's default, which the operator may never have set"
	noVerdict      = "an error kept the audit from a verdict"
)

// fieldProbes gives a probe, with no value yet, for each field that the maker set and that may be changed. A pod gets
// none: a controller answers a changed pod with a second one, which would be left behind.
func (p planner) fieldProbes() (probes []*Probe) {
	if p.Is(kube.Pod) {
		return nil
	}
	byPath, named := map[string]*Probe{}, map[string]bool{}
	for _, path := range p.inObjectOrder() {
		if reason := p.reasonToSkip(path); reason != "" {
			p.skip(reason, path)
			continue
		}
		probe := p.probeFor(path)
		if earlier := byPath[probe.Field()]; earlier != nil {
			earlier.fields = append(earlier.fields, path)
			continue
		}
		// Expect files from before the audit covered every field know the first of each sort by a short name.
		if short := p.shortName(probe); short != "" && !named[short] {
			probe.Name, named[short] = short, true
			p.useOwnFault(probe)
		}
		probe.fields, byPath[probe.Field()] = []state.Path{path}, probe
		probes = append(probes, probe)
	}
	return probes
}

// inObjectOrder lists the fields that hold a value, with list items as they stand and not as their keys sort.
func (p planner) inObjectOrder() []state.Path {
	paths := slices.DeleteFunc(slices.Clone(p.written), func(path state.Path) bool {
		return slices.Contains([]string{"", "{}", "[]"}, string(path.Get(p.Unstructured)))
	})
	order := func(path state.Path) (key []string) {
		for i := range path {
			list, _ := path[:i].Lookup(p.Unstructured).([]any)
			item := path[:i+1].Lookup(p.Unstructured)
			key = append(key, fmt.Sprintf("%s%08d", path.Key(i)+"\x00", 1+slices.IndexFunc(list, func(o any) bool { return reflect.DeepEqual(o, item) })))
		}
		return key
	}
	keys := map[string][]string{}
	for _, path := range paths {
		keys[path.String()] = order(path)
	}
	slices.SortFunc(paths, func(a, b state.Path) int { return slices.Compare(keys[a.String()], keys[b.String()]) })
	return paths
}

// bookkeeping matches the labels and annotations that record a moment, and so need not come back the same.
var bookkeeping = regexp.MustCompile(`(?i)hash|checksum|digest|sha\d|time(stamp)?$|(^|[^a-z])(date|last)|revision|generation|[a-z]-at$|(?-i:[a-z]At$)`)

func (p planner) reasonToSkip(path state.Path) string {
	last, parent := path.Key(len(path)-1), path.Key(max(len(path)-2, 0))
	switch {
	case (parent == "labels" || parent == "annotations") && bookkeeping.MatchString(last[strings.LastIndex(last, "/")+1:]):
		return records
	case losesData(p.object, path):
		return couldLoseData
	case securityField(p.object, path) && len(narrowed(p.object, path)) == 0:
		return wouldLoosen
	case p.autoscaled && path.Under("spec", "replicas"):
		return othersDecide
	}
	return ""
}

func (p planner) probeFor(path state.Path) *Probe {
	probe := &Probe{path: path, group: content}
	f := experiment.Fault{Type: "CRDMutation"}
	switch {
	case path.Under("metadata", "labels"):
		probe.group, f = label, experiment.Fault{Type: "LabelStomping", Key: path.Key(2)}
	case path.Under("metadata", "annotations"):
		probe.group = annotation
	case path.Under("metadata", "ownerReferences"):
		probe.group, probe.path, f.Type = owner, path[:2], "OwnerRefOrphan"
	case p.Is(kube.ConfigMap, kube.Secret) && len(path) == 2:
		probe.Name, f = "key-"+path.Key(1), experiment.Fault{Type: "ConfigDrift", Key: path.Key(1)}
	case p.Group == kube.RBACGroup && path.Under("subjects"):
		f.Type = "RBACRevoke"
	case identifiesItem(path):
		probe.group, probe.path = items, path[:len(path)-1]
	}
	if restartsPods(p.object, path) && !path.Under("spec", "replicas") {
		probe.group += template - content
	}
	probe.Spec.Fault = f
	probe.Name = cmp.Or(probe.Name, strings.TrimPrefix(strings.NewReplacer(
		"spec.template.spec.", "pod.", "spec.template.metadata.", "pod.", "metadata.labels", "label", "metadata.annotations", "annotation", "[name=", "[",
	).Replace(probe.Field()), "spec."))
	return probe
}

// identifiesItem tells a field that is a key of its list item. Changing it would make another item, so the item is removed.
func identifiesItem(path state.Path) bool {
	if len(path) < 2 || path[len(path)-2].Key == nil {
		return false
	}
	return slices.ContainsFunc(*path[len(path)-2].Key, func(key value.Field) bool { return key.Name == path.Key(len(path)-1) })
}

func (p planner) shortName(probe *Probe) string {
	path := probe.path
	last := path.Key(len(path) - 1)
	switch {
	case probe.group <= owner:
		return []string{"label", "annotation", "owner"}[probe.group]
	case p.Is(kube.Service) && path.Under("spec", "ports") && last == "targetPort":
		return "port"
	case p.Is(kube.Deployment) && len(path) == 6 && path.Under("spec", "template", "spec", "containers") && (last == "image" || last == "command"):
		return last
	case p.Is(kube.Deployment) && path.Under("spec", "replicas"):
		return "replicas"
	}
	return ""
}

// useOwnFault gives a Deployment's image, command and replicas the faults that are made for them.
func (p planner) useOwnFault(probe *Probe) {
	switch probe.Name {
	case "image", "command":
		container, _ := probe.path[:5].Lookup(p.Unstructured).(map[string]any)
		probe.Spec.Fault = experiment.Fault{Type: "CrashLoopInject", Container: kube.Text(container, "name")}
		if probe.Name == "image" {
			probe.Spec.Fault.Type, probe.Spec.Fault.Value = "ImageCorrupt", fault.CorruptImage
		}
	case "replicas":
		if kube.Number(p.Object, "spec", "replicas") > 0 {
			probe.Spec.Fault.Type = "DeploymentScaleZero"
		}
	}
}
