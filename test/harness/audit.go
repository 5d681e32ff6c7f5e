package harness

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

// Request is a line of the API server's audit log. Kubernetes' own reads are not logged.
type Request struct {
	Verb, UserAgent, RequestURI string
	User                        struct{ Username string }
	ObjectRef                   struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus              struct{ Code int }
	Received                    time.Time `json:"requestReceivedTimestamp"`
	Answered                    time.Time `json:"stageTimestamp"`
}

// IsWrite reports whether the request tried to change something.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// Audit starts following the audit log. The function that it returns gives the requests logged since
// then that match. A request is logged just after it is answered, so wait for one that is expected.
func (c *Cluster) Audit(match func(Request) bool) func() []Request {
	c.T.Helper()
	log, err := os.Open(filepath.Join(os.Getenv("SNAPBACK_CLUSTER_STATE"), "log", "audit.log"))
	require.NoError(c.T, err)
	c.T.Cleanup(func() { _ = log.Close() })
	offset, err := log.Seek(0, io.SeekEnd)
	require.NoError(c.T, err)

	// The log may end mid-line. Starting a byte early makes the first line one to skip either way.
	offset--
	skip := true
	var matched []Request
	return func() []Request {
		c.T.Helper()
		_, err := log.Seek(offset, io.SeekStart)
		require.NoError(c.T, err)
		for lines := bufio.NewReader(log); ; skip = false {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				return matched
			}
			require.NoError(c.T, err)
			offset += int64(len(line))
			if skip {
				continue
			}
			var request Request
			require.NoError(c.T, json.Unmarshal(line, &request))
			if match(request) {
				matched = append(matched, request)
			}
		}
	}
}
