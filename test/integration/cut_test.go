//go:build cluster

package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// point names a write in a way that holds from one run of an experiment to the next.
type point struct {
	method, resource string
	// own is for a write to the experiment's namespace, as opposed to a target.
	own bool
	// nth counts from 1 among the like writes that succeed.
	nth int
}

func (p point) String() string {
	whose := map[bool]string{true: "own", false: "target"}[p.own]
	return fmt.Sprintf("%s-%s-%s-%d", strings.ToLower(p.method), whose, p.resource, p.nth)
}

// mishap is what befalls a program at a write.
type mishap string

const (
	stopsBefore mishap = "stops-before"
	stopsAfter  mishap = "stops-after"
	losesReply  mishap = "loses-reply"
	// lands late: the program stops with the write on its way, and it arrives after the sweep.
	landsLate mishap = "lands-late"
)

// cut is a mishap at one write. The zero value lets the program run.
type cut struct {
	mishap mishap
	at     point
}

// cutter carries out a cut on one run of a program. It lets writes through one at a time, so that a stop is exact.
type cutter struct {
	cut
	site   *site
	events bool
	ctx    context.Context
	kill   context.CancelFunc

	renewals renewals

	mu      sync.Mutex
	made    []point
	reached bool
	held    *request
}

func (s *site) cutter(c cut, events bool) *cutter {
	ctx, kill := context.WithCancel(s.Ctx)
	s.T.Cleanup(kill)
	return &cutter{cut: c, site: s, events: events, ctx: ctx, kill: kill}
}

var errCut = errors.New("the connection was cut")

// isEvent picks the writes that no step depends on. Refusing them saves a third of the matrix's writes.
func isEvent(r *request) bool { return r.resource == kube.Event.Resource && r.writes() }

func (c *cutter) tap(r *request) (*http.Response, error) {
	// Renewals come at no fixed point of a run. A Lease's changes nothing that an undo reads, and a record's has a test
	// of its own.
	renewal := r.resource == kube.Lease.Resource && r.Method == http.MethodPatch || c.renewals.isOne(r)
	if !r.writes() || renewal || isEvent(r) && !c.events {
		return refusing(isEvent)(r)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil, errCut
	}
	p := point{method: r.Method, resource: r.resource, own: r.namespace == c.site.home, nth: 1}
	for _, earlier := range c.made {
		if earlier == p {
			p.nth++
		}
	}
	due := p == c.at && !c.reached
	if due && (c.mishap == stopsBefore || c.mishap == landsLate) {
		c.reached, c.held = true, r
		c.kill()
		return nil, errCut
	}
	response, err := r.send()
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	if c.made = append(c.made, p); !p.own {
		c.site.awaitControllers()
	}
	if !due {
		return response, nil
	}
	if c.reached = true; c.mishap == stopsAfter {
		c.kill()
	}
	return nil, errCut
}

// deliver sends the write that the program stopped at. The API server may well refuse it.
func (c *cutter) deliver() {
	c.held.Request = c.held.WithContext(c.site.Ctx)
	response, err := c.held.send()
	require.NoError(c.site.T, err)
	require.NoError(c.site.T, response.Body.Close())
}
