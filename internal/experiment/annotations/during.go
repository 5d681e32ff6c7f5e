package annotations

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// parseDuring reads the second fault, whose namespace is the first's unless it names one.
func parseDuring(in *input, first experiment.Fault) *experiment.Fault {
	if in.Text("during") == "" {
		return nil
	}
	given, err := ReadDuring(in.Text("during"))
	if err != nil {
		in.Report("during", err)
		return nil
	}
	definition, err := FindFault(given["type"])
	if err == nil && definition.Series {
		err = fmt.Errorf("%s is not one fault", definition.Type)
	}
	if err != nil {
		in.Report("during", fmt.Errorf("type: %w", err))
		return nil
	}
	nested, fields := &input{given: given, values: map[string]string{}}, DuringFields(definition)
	fields[0].Default = in.Text("namespace")
	nested.Declare(fields...)
	second := parseFault(nested, definition)
	for _, field := range CommonFields(definition) {
		if _, found := given[field.Name]; found && field.Name != NamespaceField.Name {
			nested.Report(field.Name, errors.New("applies to both faults, so give it outside during"))
		}
	}
	reportUnknown(nested, fields)
	var wrong []string
	for _, problem := range nested.Problems {
		wrong = append(wrong, fmt.Sprintf("%.80s: %s", problem.Field, problem.Message))
	}
	switch {
	case definition.Expect == experiment.Tolerate:
		in.Report("during", fmt.Errorf("the second fault must be one that an operator repairs, and %s is not; make it the first", definition.Type))
	case len(wrong) > 0:
		in.Report("during", errors.New(strings.Join(wrong, "; ")))
	case second.Target.Overlaps(first.Target):
		in.Report("during", fmt.Errorf("%s overlaps the first fault's target, %s; each must have its own", second.Target, first.Target))
	default:
		return &second
	}
	return nil
}

// DuringFields lists the fields that a second fault takes besides its type, the namespace first.
func DuringFields(d *fault.Definition) []fault.Field {
	namespace := NamespaceField
	namespace.Required = len(d.Fields) == 0 // A namespace to delete is never implied.
	return append([]fault.Field{namespace}, d.Fields...)
}

// ReadDuring reads a second fault's fields from YAML. Each value keeps its text, as in an annotation.
func ReadDuring(text string) (map[string]string, error) {
	var nodes map[string]yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&nodes); err != nil {
		return nil, fmt.Errorf("must be a fault's fields as YAML, such as {type: SecretDeletion, name: db}: %.200s", strings.Join(strings.Fields(err.Error()), " "))
	}
	if more := (yaml.Node{}); decoder.Decode(&more) == nil && more.Content[0].Tag != "!!null" {
		return nil, errors.New("holds several YAML documents, and there can be only one second fault")
	}
	fields := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if nodes[name].Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("%.80s: must be text; put it in quotes", name)
		}
		fields[strings.TrimPrefix(name, kube.Prefix)] = nodes[name].Value
	}
	return fields, nil
}

// WriteDuring is the reverse of ReadDuring, on one line.
func WriteDuring(fields map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		// YAML has all of Go's escapes.
		pairs = append(pairs, name+": "+strconv.Quote(fields[name]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func encodeDuring(s experiment.Spec) string {
	if s.During == nil {
		return ""
	}
	all, fields := Fields(Encode(s.Second())), map[string]string{"type": s.During.Type}
	for _, field := range DuringFields(fault.Of(*s.During)) {
		if text, found := all[field.Name]; found {
			fields[field.Name] = text
		}
	}
	return WriteDuring(fields)
}
