// Package layout keeps the manual and the tree in step.
package layout

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/experiment"
)

const root = "../.."

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	return string(text)
}

func TestImportsRunDownTheArchitecturePagesTable(t *testing.T) {
	row := map[string]int{}
	for i, line := range strings.Split(read(t, filepath.Join(root, "docs/architecture.md")), "\n") {
		if cell, isRow := strings.CutPrefix(line, "| `"); isRow {
			cell, _, _ = strings.Cut(cell, "` |")
			for name := range strings.SplitSeq(cell, "`, `") {
				row[filepath.Base(name)] = i
			}
		}
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...", "./webhook", "./injector-job", "./sweeper")
	list.Dir = root
	output, err := list.Output()
	require.NoError(t, err)
	programs := []string{"webhook", "injector-job", "sweeper"}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		from := filepath.Base(paths[0])
		require.Contains(t, row, from, "docs/architecture.md does not list it")
		for _, path := range paths[1:] {
			if to := filepath.Base(path); strings.Contains(path, "snapback-chaos/snapback/") {
				assert.GreaterOrEqual(t, row[to], row[from], "%s imports %s", from, to)
				assert.False(t, slices.Contains(programs, from) && slices.Contains(programs, to), "%s imports %s", from, to)
			}
		}
	}
}

var link = regexp.MustCompile(`]\(([\w./-]*)(?:#([\w-]+))?\)`)

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(root, "docs/*.md"))
	require.NoError(t, err)
	readme := filepath.Join(root, "README.md")
	for _, page := range append(pages, readme) {
		for _, m := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if assert.FileExists(t, target, "from %s", page) && m[2] != "" {
				heading := `(?im)^#+ \W?` + strings.ReplaceAll(m[2], "-", `\W+`) + `\W?$`
				assert.True(t, regexp.MustCompile(heading).MatchString(read(t, target)), "%s from %s", m[0], page)
			}
		}
	}
	for _, page := range pages {
		assert.Contains(t, read(t, readme), "(docs/"+filepath.Base(page)+")")
	}
}

func TestTheVerdictsPageExplainsEveryFindingUnderItsVerdict(t *testing.T) {
	page := read(t, filepath.Join(root, "docs/verdicts.md"))
	for verdict, codes := range experiment.Codes {
		_, section, _ := strings.Cut(page, "\n### "+string(verdict)+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		var listed []experiment.Code
		for _, m := range regexp.MustCompile("(?m)^\\| `(\\w+)`").FindAllStringSubmatch(section, -1) {
			listed = append(listed, experiment.Code(m[1]))
		}
		assert.Equal(t, codes, listed)
	}
}
