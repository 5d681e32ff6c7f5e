package harness

import (
	"os"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// ShellBlocks returns the shell blocks of a page of the manual, from the first that holds the given text on.
func (c *Cluster) ShellBlocks(page, from string) []string {
	c.T.Helper()
	text, err := os.ReadFile(Root(page))
	require.NoError(c.T, err)
	var blocks []string
	for _, m := range shellBlock.FindAllStringSubmatch(string(text), -1) {
		if len(blocks) > 0 || strings.Contains(m[1], from) {
			blocks = append(blocks, m[1])
		}
	}
	require.NotEmpty(c.T, blocks, "%s has no block with %q", page, from)
	return blocks
}
