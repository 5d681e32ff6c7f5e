package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Place is a line of a file. It is zero for what came from flags or from the cluster.
type Place struct {
	File string
	Line int
}

// Errorf makes an error that starts with the place, as compilers write it.
func (p Place) Errorf(format string, args ...any) error {
	if p.File == "" {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %w", p.File, p.Line, fmt.Errorf(format, args...))
}

// Node is a value in a document, or the absence of one. Reading it as the wrong type gives a zero value, and adds to
// the document's Err.
type Node struct {
	Place
	// Key is the name under which its map holds it, and Path the way there from the top of the document.
	Key, Path string

	value    *yaml.Node
	document *document
}

type document struct {
	problems []error
	read     map[string]bool
}

func root(file string, value *yaml.Node) Node {
	return Node{File: file, document: &document{read: map[string]bool{}}}.child("", "", value)
}

func (n Node) child(key, path string, value *yaml.Node) Node {
	n.Key, n.Path, n.Line = key, strings.TrimPrefix(path, "."), cmp.Or(value.Line, n.Line)
	n.value = cmp.Or(value.Alias, value)
	return n
}

// Exists is false for a value that is absent or null.
func (n Node) Exists() bool { return n.value.ShortTag() != "!!null" }

// Refuse adds a problem with this value to the document's Err.
func (n Node) Refuse(format string, args ...any) {
	problem := n.Errorf("%s: %s", cmp.Or(n.Path, "the document"), fmt.Sprintf(format, args...))
	if len(n.document.problems) < mostProblems && !slices.ContainsFunc(n.document.problems, func(p error) bool { return p.Error() == problem.Error() }) {
		n.document.problems = append(n.document.problems, problem)
	}
}

const mostProblems = 50

// Err is all that has been found wrong with the document so far.
func (n Node) Err() error { return errors.Join(n.document.problems...) }

// IsMap reports whether the value has Fields.
func (n Node) IsMap() bool { return n.value.Kind == yaml.MappingNode }

// Kind is a document's kind, in lower case.
func (n Node) Kind() string { return strings.ToLower(strings.TrimSpace(n.Peek("kind").value.Value)) }

// Peek is Get for a document of unknown shape: it finds nothing wrong.
func (n Node) Peek(keys ...string) Node {
	n.document = &document{read: n.document.read}
	return n.Get(keys...)
}

// Get follows keys through nested maps, in any letter case.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		fields := n.Fields()
		n = n.child(key, n.Path+"."+key, &yaml.Node{})
		for _, field := range fields {
			if !strings.EqualFold(field.Key, key) {
				continue
			}
			if n.Exists() {
				field.Refuse("repeats %s, on line %d", n.Key, n.Line)
			}
			n = field
			n.document.read[n.Path] = true
		}
	}
	return n
}

// Fields lists a map's values in the order of the file.
func (n Node) Fields() []Node { return n.fields(map[*yaml.Node]bool{}) }

// fields passes over the maps that it has seen, so that one which is merged with << many times, or into itself, is read once.
func (n Node) fields(seen map[*yaml.Node]bool) []Node {
	if !n.Exists() {
		return nil
	}
	if !n.IsMap() {
		n.Refuse("must be a map of names to values")
		return nil
	}
	// The library's own decoding compares every key with every other, which takes seconds for a large map.
	var fields, merges []Node
	lines := map[string]int{}
	for pair := range slices.Chunk(n.value.Content, 2) {
		key := cmp.Or(pair[0].Alias, pair[0]).Value
		field := n.child(key, n.Path+"."+key, pair[1])
		if line, repeated := lines[key]; repeated {
			field.Line = pair[0].Line
			field.Refuse("repeats line %d; is a --- missing between two documents, or is the key written twice?", line)
		} else if pair[0].ShortTag() == "!!merge" {
			merges = append(merges, field.Items()...)
		} else {
			fields, lines[key] = append(fields, field), pair[0].Line
		}
	}
	for _, merged := range merges {
		if merged.Path = n.Path; seen[merged.value] {
			continue
		}
		seen[merged.value] = true
		for _, field := range merged.fields(seen) {
			if _, set := lines[field.Key]; !set {
				fields, lines[field.Key] = append(fields, field), field.Line
			}
		}
	}
	return fields
}

// Items lists a list's values. Any other value counts as a list of one.
func (n Node) Items() []Node {
	if !n.Exists() {
		return nil
	}
	if n.value.Kind != yaml.SequenceNode {
		return []Node{n}
	}
	var items []Node
	for i, value := range n.value.Content {
		items = append(items, n.child("", fmt.Sprintf("%s[%d]", n.Path, i), value))
	}
	return items
}

// Text is a single value as it was typed, so an unquoted true or 030 is that text. Null is empty.
func (n Node) Text() string {
	if !n.Exists() {
		return ""
	}
	if n.value.Kind != yaml.ScalarNode {
		n.Refuse("must be text; put it in quotes")
	}
	return n.value.Value
}

// Verbatim is Text for a value where the word null and no text at all would mean different things.
func (n Node) Verbatim() string {
	if !n.Exists() && n.value.Value != "" {
		n.Refuse(`%s is ambiguous; write "%[1]s" for that text, or "" for none`, n.value.Value)
	}
	return n.Text()
}

// Entries is Fields for a map whose keys are all of interest, so that none of them is Unread.
func (n Node) Entries() []Node {
	fields := n.Fields()
	for _, field := range fields {
		n.document.read[field.Path] = true
	}
	return fields
}

// Unread lists the values below this one that Get never picked.
func (n Node) Unread() []Node {
	var unread []Node
	for _, item := range n.Items() {
		if !item.IsMap() {
			continue
		}
		for _, field := range item.Fields() {
			if n.document.read[field.Path] {
				unread = append(unread, field.Unread()...)
			} else {
				unread = append(unread, field)
			}
		}
	}
	return unread
}
