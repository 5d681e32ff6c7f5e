package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedFilesAreUpToDate(t *testing.T) {
	files, err := generate()
	require.NoError(t, err)
	for path, want := range files {
		have, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(have), "%s is stale: run make generate", path)
	}
}

func TestAValueWithNoCommentIsAnError(t *testing.T) {
	_, err := readValues([]byte("group:\n  # Described.\n  a: 1\n  b: 2\n"))
	assert.EqualError(t, err, "group: b: line 4 has no comment to describe it")
}
