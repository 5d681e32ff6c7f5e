package fault

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxValueBytes bounds every field.
const maxValueBytes = 64 << 10

// Field declares one annotation of an experiment, without its prefix.
type Field struct {
	Name, Help string
	// Default stands in for a field that is absent or blank.
	Default  string
	Required bool
	// Verbatim keeps the text as written, even if blank. Other fields lose their surrounding space.
	Verbatim bool
	// Choices are matched in any letter case.
	Choices []string

	// validate lists what is wrong with a value, as apimachinery's validators do.
	validate func(string) []string
}

// Problem is one thing wrong with an experiment's annotations.
type Problem struct {
	// Field is the annotation's name, without its prefix.
	Field   string
	Message string
}

// Input turns the text of fields into typed values, and gathers all that is wrong with them.
type Input struct {
	// Namespace is where the fault's target lives.
	Namespace string
	Problems  []Problem

	given  map[string]string
	values map[string]string
}

// NewInput reads the given fields, by name.
func NewInput(given map[string]string) *Input {
	return &Input{given: given, values: map[string]string{}}
}

// Declare checks fields and fills in their defaults. A field must be declared before it is read.
func (in *Input) Declare(fields ...Field) {
	for _, field := range fields {
		text, present := in.given[field.Name]
		if !field.Verbatim {
			text = strings.TrimSpace(text)
			present = text != ""
		}
		in.values[field.Name] = field.Default
		if !present {
			if field.Required {
				in.Report(field.Name, fmt.Errorf("is required (%s)", field.Help))
			}
			continue
		}
		if text, err := field.read(text); err != nil {
			in.Report(field.Name, err)
		} else {
			in.values[field.Name] = text
		}
	}
}

func (f Field) read(text string) (string, error) {
	if len(text) > maxValueBytes {
		return "", fmt.Errorf("is %d bytes long; the most is %d", len(text), maxValueBytes)
	}
	if f.Choices != nil {
		at := slices.IndexFunc(f.Choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if at < 0 {
			return "", fmt.Errorf("%.80q is not one of %s", text, strings.Join(f.Choices, ", "))
		}
		return f.Choices[at], nil
	}
	if f.validate != nil {
		if wrong := f.validate(text); len(wrong) > 0 {
			return "", fmt.Errorf("%.80q is not valid: %s", text, wrong[0])
		}
	}
	return text, nil
}

// Report adds a problem, unless err is nil or the field has one already.
func (in *Input) Report(field string, err error) {
	if err != nil && !slices.ContainsFunc(in.Problems, func(p Problem) bool { return p.Field == field }) {
		in.Problems = append(in.Problems, Problem{Field: field, Message: err.Error()})
	}
}

// Text reads a field as it is.
func (in *Input) Text(field string) string { return in.values[field] }

// Int reads a whole number between two bounds.
func (in *Input) Int(field string, least, most int) int {
	n, err := strconv.Atoi(in.Text(field))
	if err != nil || n < least || n > most {
		in.Report(field, fmt.Errorf("%.80q is not a whole number from %d to %d", in.Text(field), least, most))
	}
	return n
}

// Duration reads a duration from least up to an hour, or zero for a field with no value.
func (in *Input) Duration(field string, least time.Duration) time.Duration {
	text := in.Text(field)
	if text == "" {
		return 0
	}
	d, err := time.ParseDuration(strings.ToLower(text))
	if err != nil {
		in.Report(field, fmt.Errorf("%.80q is not a duration; write it with a unit, such as 30s or 5m", text))
	} else if d < least || d > time.Hour {
		in.Report(field, fmt.Errorf("%q is not from %s to 1h", text, least))
	}
	return d
}

// oneOf reports unless exactly one of two fields is given.
func (in *Input) oneOf(first, second string) {
	if (strings.TrimSpace(in.given[first]) == "") == (strings.TrimSpace(in.given[second]) == "") {
		in.Report(first, errors.New("give either this or "+second+", and not both"))
	}
}
