package main

import (
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v4"
)

// keywords is a JSON Schema.
type keywords = map[string]any

// value is an entry of values.yaml. One with a comment is a setting; one without is a group of them.
type value struct {
	name, description string
	standard          any
	schema            keywords
	children          []value
}

var typeOfTag = map[string]string{"!!str": "string", "!!int": "integer", "!!bool": "boolean", "!!seq": "array", "!!map": "object"}

func readValues(source []byte) ([]value, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(source, &document); err != nil {
		return nil, err
	}
	return readGroup(document.Content[0])
}

func readGroup(group *yaml.Node) ([]value, error) {
	var values []value
	for i := 0; i < len(group.Content); i += 2 {
		key, node := group.Content[i], group.Content[i+1]
		v := value{name: key.Value}
		var err error
		switch {
		case key.HeadComment != "":
			err = v.readSetting(key.HeadComment, node)
		case node.Kind == yaml.MappingNode && len(node.Content) > 0:
			v.children, err = readGroup(node)
		default:
			err = fmt.Errorf("line %d has no comment to describe it", key.Line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
		values = append(values, v)
	}
	return values, nil
}

func (v *value) readSetting(comment string, node *yaml.Node) error {
	text, extra, _ := strings.Cut(comment, "# @schema ")
	v.description = strings.TrimSpace(strings.ReplaceAll("\n"+text, "\n#", ""))
	var given keywords
	if err := yaml.Unmarshal([]byte(extra), &given); err != nil {
		return fmt.Errorf("@schema: %w", err)
	}
	v.schema = keywords{"description": v.description, "type": typeOfTag[node.Tag]}
	maps.Copy(v.schema, given)
	return node.Decode(&v.standard)
}
