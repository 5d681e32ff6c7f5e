package state

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"
)

const keyText = `(\w+)=("(?:[^"\\]|\\.)*"|-?\d+|true|false)`

var (
	plainKey = regexp.MustCompile(`^[\w-]+$`)
	itemKey  = regexp.MustCompile(keyText)
	stepText = regexp.MustCompile(`^(?:\.([\w-]+)|\["([^"]+)"]|\['([^']+)']|\[(\d{1,6})]|\[name=([^]"][^]]*)]|\[(` + keyText + `(?:,` + keyText + `)*)])`)
)

// ParsePath reads spec.ports[0].port, spec.containers[name=web].image, spec.ports[port=80,protocol="TCP"] and
// data["app.yaml"].
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := "." + strings.TrimPrefix(text, "."); rest != ""; {
		m := stepText.FindStringSubmatch(rest)
		var step Step
		var err error
		switch {
		case m == nil:
		case m[4] != "":
			step, err = fieldpath.DeserializePathElement("i:" + m[4])
		case m[5] != "":
			step = Named(m[5])
		case m[6] != "":
			step, err = fieldpath.DeserializePathElement("k:{" + itemKey.ReplaceAllString(m[6], `"$1":$2`) + "}")
		default:
			step = fieldpath.FieldNameElement(m[1] + m[2] + m[3])
		}
		if m == nil || err != nil {
			return nil, fmt.Errorf(`cannot read it from %q on; write it as spec.ports[0].port, spec.containers[name=web].image or data["app.yaml"]`, rest)
		}
		path, rest = append(path, step), rest[len(m[0]):]
	}
	return path, nil
}

func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch name := nameIn(step); {
		case step.FieldName != nil && !plainKey.MatchString(p.Key(i)):
			fmt.Fprintf(&text, "[%q]", p.Key(i))
		case name != "" && name[0] != '"' && !strings.Contains(name, "]"):
			fmt.Fprintf(&text, "[name=%s]", name)
		default:
			text.WriteString(strings.Replace(step.String(), "[=", "[", 1))
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// nameIn is the name by which a step picks a list item, or empty.
func nameIn(step Step) string {
	if step.Key == nil || len(*step.Key) != 1 || (*step.Key)[0].Name != "name" || !(*step.Key)[0].Value.IsString() {
		return ""
	}
	return (*step.Key)[0].Value.AsString()
}

// storedStep is a step in a rollback record, which is a released format. Exactly one field is set.
type storedStep struct {
	Key    *string `json:"key,omitempty"`
	Named  string  `json:"named,omitempty"`
	Index  *int    `json:"index,omitempty"`
	Member any     `json:"member,omitempty"`
	// Item picks a list item by keys other than its name, written as in managedFields.
	Item string `json:"item,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (p Path) MarshalJSON() (_ []byte, err error) {
	stored := make([]storedStep, len(p))
	for i, step := range p {
		stored[i] = storedStep{Key: step.FieldName, Named: nameIn(step), Index: step.Index}
		if step.Value != nil {
			stored[i].Member = (*step.Value).Unstructured()
		} else if step.Key != nil && stored[i].Named == "" {
			if stored[i].Item, err = fieldpath.SerializePathElement(step); err != nil {
				return nil, err
			}
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Path) UnmarshalJSON(text []byte) error {
	var stored []storedStep
	err := json.Unmarshal(text, &stored)
	*p = nil
	for i := 0; err == nil && i < len(stored); i++ {
		step := Step{FieldName: stored[i].Key}
		switch s := stored[i]; {
		case s.Key != nil:
		case s.Index != nil:
			step.Index = s.Index
		case s.Named != "":
			step = Named(s.Named)
		case s.Member != nil:
			step = Member(s.Member)
		default:
			step, err = fieldpath.DeserializePathElement(s.Item)
		}
		*p = append(*p, step)
	}
	return err
}
