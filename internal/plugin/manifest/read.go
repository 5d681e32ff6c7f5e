// Package manifest reads experiments from the files that people keep them in, and remembers the line of every value.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// MaxBytes bounds a file.
const MaxBytes = 10 << 20

// stdinPath is the path that stands for standard input.
const stdinPath = "-"

// Title is a path as messages name it.
func Title(path string) string {
	if path == stdinPath {
		return "stdin"
	}
	return path
}

// Files lists what a path stands for: itself or, for a folder, the YAML and JSON files at any depth, sorted by name.
// Hidden files and folders are left out.
func Files(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() || path == stdinPath {
		return []string{path}, nil
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("read the folder %s: %w", path, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}

// ReadFile reads the documents of one file, or of stdin.
func ReadFile(path string, stdin io.Reader) ([]Node, error) {
	if path == stdinPath {
		return Read(Title(path), stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file)
}

// Read parses YAML or JSON. It leaves out empty documents, and gives the items of a List in its place.
func Read(name string, source io.Reader) ([]Node, error) {
	data, err := io.ReadAll(io.LimitReader(source, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; split it into several files", name, MaxBytes>>20)
	}
	var documents []Node
	for decoder := yaml.NewDecoder(bytes.NewReader(jsonAsYAML(data))); ; {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s is not valid YAML or JSON: %s", name, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		for _, item := range listed(root(name, parsed.Content[0])) {
			if item.Exists() {
				documents = append(documents, root(name, item.value))
			}
		}
	}
}

var escape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// jsonAsYAML resolves the two escapes that JSON has and the YAML parser lacks: a slash, and a character in two halves.
func jsonAsYAML(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	return escape.ReplaceAllFunc(escapeControls(data), func(escaped []byte) []byte {
		var character string
		if len(escaped) == 2 && escaped[1] != '/' || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escaped), &character) != nil {
			return escaped
		}
		return []byte(character)
	})
}

func listed(document Node) []Node {
	switch {
	case document.value.Kind == yaml.SequenceNode:
		return document.Items()
	case strings.HasSuffix(document.Kind(), "list") && document.Get("items").value.Kind == yaml.SequenceNode && document.Err() == nil:
		return document.Get("items").Items()
	}
	return []Node{document}
}
