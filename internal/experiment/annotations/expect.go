package annotations

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/snapback-chaos/snapback/internal/experiment"
)

// parseExpectFile reads maps of experiment names to a verdict, or to a list of verdicts.
func parseExpectFile(text string) (file experiment.ExpectFile, err error) {
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var entries map[string]yaml.Node
		if err := documents.Decode(&entries); errors.Is(err, io.EOF) {
			return file, nil
		} else if err != nil {
			return nil, fmt.Errorf("must be lines such as 'NAME: Failed': %.200s", strings.Join(strings.Fields(err.Error()), " "))
		}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			entry := entries[name]
			items := entry.Content
			if entry.Kind != yaml.SequenceNode || len(items) == 0 {
				items = []*yaml.Node{&entry}
			}
			for _, item := range items {
				expected, err := experiment.ParseExpected(cmp.Or(item.Alias, item).Value)
				if err != nil {
					return nil, fmt.Errorf("%.80q: %w", name, err)
				}
				if file == nil {
					file = experiment.ExpectFile{}
				}
				file[name] = append(file[name], expected)
			}
		}
	}
}
