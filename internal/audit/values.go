package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/state"
)

// edit is a value to write. A nil value removes the field.
type edit struct {
	path  state.Path
	value state.Value
}

const (
	// drifted is valid as a label's value, an object's name and a port's name.
	drifted = "snapback-drift"
	// driftedJSON is for a key that must hold JSON, as in a Secret with a registry's credentials.
	driftedJSON = `{"auths":{"` + drifted + `":{}}}`
	// mostCandidates bounds the dry runs for one field.
	mostCandidates = 8
)

// candidates lists the edits that would test a probe's field, best first. The number makes a name unique in its object.
func candidates(o object, probe *Probe, number int) []edit {
	path := probe.path
	switch {
	case probe.group == owner, probe.group.removesItem():
		return []edit{{path, nil}}
	case securityField(o, path):
		return narrowed(o, path)
	case probe.Spec.Fault.Type == "ConfigDrift" && (o.Is(kube.Secret) || path.Under("binaryData")):
		return []edit{{path, state.ValueOf([]byte(drifted))}, {path, state.ValueOf([]byte(driftedJSON))}}
	case probe.Spec.Fault.Type == "ConfigDrift", path.Under("metadata"):
		return []edit{{path, state.ValueOf(drifted)}}
	}
	found := otherValues(o, path, number)
	return append(found[:min(len(found), mostCandidates-1)], edit{path, nil})
}

// otherValues looks inside a map or a list that Kubernetes manages only as a whole.
func otherValues(o object, path state.Path, number int) (found []edit) {
	if securityField(o, path) || losesData(o, path) {
		return nil
	}
	add := func(values ...any) {
		for _, v := range values {
			found = append(found, edit{path, state.ValueOf(v)})
		}
	}
	last := path.Key(len(path) - 1)
	switch now := path.Lookup(o.Unstructured).(type) {
	case bool:
		add(!now)
	case int64:
		if last == "replicas" && now > 0 {
			// One more would leave a StatefulSet's new volume claim behind.
			add(0)
		} else {
			add(now+1, now-1)
		}
	case float64:
		add(now+1, now/2)
	case string:
		if last == "name" && path.Key(max(len(path)-3, 0)) == "volumeMounts" {
			return otherVolumes(o, path)
		}
		add(otherTexts(path, now, number)...)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(now)) {
			found = append(found, otherValues(o, path.Keys(key), number)...)
		}
	case []any:
		if len(now) > 0 && reflect.TypeOf(now[0]) == reflect.TypeFor[map[string]any]() {
			return otherValues(o, path.Then(fieldpath.IndexElement(0)), number)
		}
		add([]string{drifted})
	}
	return found
}

var numberWithUnit = regexp.MustCompile(`^(\d{1,9})([a-zA-Z%]{0,2})$`)

// otherTexts keeps the form of a text, since its schema may ask for that.
func otherTexts(path state.Path, now string, number int) []any {
	last, parent := path.Key(len(path)-1), path.Key(max(len(path)-2, 0))
	m := numberWithUnit.FindStringSubmatch(now)
	switch {
	case last == "image":
		return []any{fault.CorruptImage}
	case last == "fieldPath":
		return []any{"metadata.uid", "metadata.name"}
	case last == "name" && parent == "":
		return []any{fmt.Sprint("snapback-", number)}
	case strings.HasPrefix(now, "/"):
		return []any{"/" + drifted}
	case m == nil:
		return []any{drifted, "1"}
	}
	n, _ := strconv.Atoi(m[1])
	more, less := fmt.Sprint(n+1, m[2]), fmt.Sprint(max(n-1, 0), m[2])
	if parent == "requests" {
		// A request may not exceed its limit.
		return []any{less, more}
	}
	return []any{more, less, drifted}
}

var quoted = regexp.MustCompile(`"([^"]+)"`)

// supported reads the values of an enum from the API server's refusal of another.
func supported(refusal error, path state.Path) (found []edit) {
	if cause, ok := apierrors.StatusCause(refusal, metav1.CauseTypeFieldValueNotSupported); ok {
		_, list, _ := strings.Cut(cause.Message, "supported values:")
		for _, m := range quoted.FindAllStringSubmatch(list, -1) {
			found = append(found, edit{path, state.ValueOf(m[1])})
		}
	}
	return found
}

// set makes the probe, and its experiment, write this edit.
func (p *Probe) set(e edit) {
	p.path, p.value = e.path, e.value
	switch f := &p.Spec.Fault; f.Type {
	case "CRDMutation":
		f.Path, f.Value = e.path, cmp.Or(string(e.value), "null")
	case "ConfigDrift", "LabelStomping":
		if f.Value = drifted; bytes.Equal(e.value, state.ValueOf([]byte(driftedJSON))) {
			f.Value = driftedJSON
		}
	}
}

// otherVolumes points a mount at a volume that holds nothing secret, and that cannot be written.
func otherVolumes(o object, mountName state.Path) (found []edit) {
	volumes, _ := mountName[:max(len(mountName)-5, 0)].Keys("volumes").Lookup(o.Unstructured).([]any)
	for _, item := range volumes {
		if volume, _ := item.(map[string]any); volume["configMap"] != nil || volume["downwardAPI"] != nil {
			found = append(found, edit{mountName, state.ValueOf(volume["name"])})
		}
	}
	return found
}
