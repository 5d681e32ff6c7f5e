package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/state"
)

// flaw is what a simulated operator does about one field.
type flaw int

const (
	sound flaw = iota
	ignored
	// unwatched is repaired, and its change wakes nobody.
	unwatched
	// uncompared is repaired only along with a sound field of its object.
	uncompared
	// blocks stops every repair, and hides stops those of its own object.
	blocks
	hides
	// stalls stops every repair for a while, and is then repaired itself.
	stalls
	crashes
	relapses
)

// simulation is an operator with one reconcile, and a clock that only counts.
type simulation struct {
	flaws   map[*Probe]flaw
	delay   time.Duration
	elapsed time.Duration
	// allObjects is the audit's option.
	allObjects bool
	// timeouts counts the trials that waited out the whole timeout.
	timeouts int
	// rollouts counts the trials on a pod template.
	rollouts int
}

const simulatedTimeout, simulatedStall = 30 * time.Second, 10 * time.Second

func (s *simulation) try(_ context.Context, t trial) (map[*Probe]observation, error) {
	seen, waited := map[*Probe]observation{}, s.delay
	if len(t.first) > 0 && t.first[0].group.inTemplate() {
		s.rollouts++
	}
	var stand []*Probe
	has := func(f flaw, on *Target) bool {
		return slices.ContainsFunc(stand, func(p *Probe) bool { return s.flaws[p] == f && (on == nil || p.target == on) })
	}
	for _, written := range [][]*Probe{t.first, t.then} {
		stand = append(stand, written...)
		woken := slices.ContainsFunc(written, func(p *Probe) bool { return s.flaws[p] != unwatched })
		delay := s.delay
		if has(stalls, nil) {
			delay = simulatedStall
		}
		var fixed []*Probe
		fixed, stand = partition(stand, func(p *Probe) bool {
			f := s.flaws[p]
			return woken && delay <= t.limit && !has(blocks, nil) && !has(hides, p.target) &&
				(f == sound || f == stalls || f == unwatched || f == relapses || f == uncompared && has(sound, p.target))
		})
		for _, p := range fixed {
			seen[p] = observation{repaired, outcome{result: experiment.Result{RecoveryMillis: new(delay.Milliseconds())}}}
			if s.flaws[p] == relapses && t.hold > 0 {
				seen[p] = observation{fate: unclear}
			}
		}
	}
	for _, p := range stand {
		if seen[p] = (observation{fate: standing}); t.awaited == nil || slices.Contains(t.awaited, p) {
			waited = t.limit
		}
	}
	for p := range seen {
		if has(crashes, nil) {
			seen[p] = observation{fate: crashed}
		}
	}
	if s.elapsed += waited + t.hold; waited == simulatedTimeout {
		s.timeouts++
	}
	return seen, nil
}

func (s *simulation) alone(_ context.Context, p *Probe) (outcome, error) {
	code := map[flaw]experiment.Code{sound: experiment.Adapted, crashes: experiment.OperatorRestarted, relapses: experiment.Flapping}[s.flaws[p]]
	return outcome{result: experiment.NewResult(experiment.Finding{Code: cmp.Or(code, experiment.NotDetected)})}, nil
}

func (*simulation) compatible(context.Context, []*Probe) (bool, error) { return true, nil }
func (*simulation) isDefault(context.Context, *Probe) (bool, error)    { return false, nil }

// simulate makes objects with three labels, an annotation and some keys each. The annotation is always sound.
func simulate(objects, keys int, flawOf func(object int, g group) flaw) (*simulation, []*Probe) {
	s, operator := &simulation{flaws: map[*Probe]flaw{}, delay: 50 * time.Millisecond}, &Operator{}
	var probes []*Probe
	for i := range objects {
		target := &Target{Ref: kube.ConfigMap.Named("shop", fmt.Sprint("c", i)), operator: operator}
		for j, g := range append([]group{label, label, label, annotation}, slices.Repeat([]group{content}, keys)...) {
			probe := &Probe{Name: fmt.Sprint(target.Name, "-", j), target: target, group: g, path: state.Keys("data", fmt.Sprint(j))}
			if probes = append(probes, probe); g != annotation {
				s.flaws[probe] = flawOf(i, g)
			}
		}
	}
	return s, probes
}

// causesOf runs the rounds, and checks that each outcome is announced once.
func causesOf(t *testing.T, s *simulation, probes []*Probe) map[string]experiment.Code {
	spec := experiment.Spec{RecoveryTimeout: simulatedTimeout, Settle: 2 * time.Second, Audit: &experiment.AuditOptions{AllObjects: s.allObjects}}
	r, announced := newRounds(s, spec), []*Probe{}
	r.settled = func(settled []*Probe) { announced = append(announced, settled...) }
	require.NoError(t, r.run(t.Context(), probes))
	require.Len(t, announced, len(probes))
	causes := map[string]experiment.Code{}
	for _, probe := range probes {
		if result := r.outcomes[probe].result; result.Verdict != experiment.Resilient {
			causes[probe.Name] = result.Findings[0].Code
		}
	}
	return causes
}

func (s *simulation) planted() map[string]experiment.Code {
	codes := map[flaw]experiment.Code{
		ignored: experiment.NotReconciled, unwatched: experiment.NotWatched, uncompared: experiment.NotWatched, blocks: experiment.ReconcileBlocked,
		hides: experiment.ReconcileBlocked, crashes: experiment.OperatorRestarted, relapses: experiment.Flapping,
	}
	causes := map[string]experiment.Code{}
	for probe, f := range s.flaws {
		if f != sound && f != stalls {
			causes[probe.Name] = codes[f]
		}
	}
	return causes
}

func TestRoundsNameExactlyThePlantedFlawsWithTheirCauses(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, probes := simulate(1+random.IntN(5), random.IntN(12), func(int, group) flaw {
			return []flaw{ignored, ignored, unwatched, uncompared, blocks, hides, crashes, relapses, sound}[min(random.IntN(8+int(seed%40)), 8)]
		})
		require.Equal(t, s.planted(), causesOf(t, s, probes), "seed %d", seed)
	}
}

func TestAHundredFailuresShareOneTimeoutAndEachFieldThatBlocksHasItsOwn(t *testing.T) {
	s, probes := simulate(10, 20, func(object int, g group) flaw {
		if g == label {
			return []flaw{blocks, sound}[object%2]
		}
		return []flaw{ignored, unwatched, sound}[object%3]
	})
	assert.Equal(t, s.planted(), causesOf(t, s, probes))
	assert.Equal(t, 1+3, s.timeouts, "the same three labels block on each of five objects")
}

func TestAFaultThatBlocksForAWhileIsNotFailedBecauseAnotherBlocksForGood(t *testing.T) {
	for _, c := range []struct {
		name       string
		blocking   int
		allObjects bool
	}{{"another field of its object", 1, false}, {"another field of another object", 5, false}, {"the same field, with allObjects", 4, true}} {
		t.Run(c.name, func(t *testing.T) {
			s, probes := simulate(2, 0, func(int, group) flaw { return sound })
			s.flaws[probes[0]], s.flaws[probes[c.blocking]], s.allObjects = stalls, blocks, c.allObjects
			assert.Equal(t, map[string]experiment.Code{probes[c.blocking].Name: experiment.ReconcileBlocked}, causesOf(t, s, probes))
		})
	}
}

func TestASlowOperatorIsNotFailedAndItsFlawsAreStillToldApart(t *testing.T) {
	s, probes := simulate(3, 3, func(object int, g group) flaw {
		return map[[2]int]flaw{{0, int(label)}: blocks, {1, int(content)}: ignored}[[2]int{object, int(g)}]
	})
	s.delay = 7 * time.Second
	assert.Equal(t, s.planted(), causesOf(t, s, probes))
}

func TestAnOperatorThatRepairsNothingIsNotDetectedThroughout(t *testing.T) {
	s, probes := simulate(2, 5, func(int, group) flaw { return ignored })
	s.delay = time.Hour
	causes := causesOf(t, s, probes)
	assert.Equal(t, slices.Repeat([]experiment.Code{experiment.NotDetected}, len(probes)), slices.Collect(maps.Values(causes)))
}

func TestALabelThatHidesAnObjectFailsNoOtherLabelOfASlowOperator(t *testing.T) {
	for hiding := range 3 {
		s, probes := simulate(1, 0, func(int, group) flaw { return sound })
		labels := probes[:3]
		s.delay, s.flaws[labels[hiding]] = 7*time.Second, hides
		assert.Equal(t, []string{labels[hiding].Name}, slices.Collect(maps.Keys(causesOf(t, s, labels))))
	}
}

func TestAnOperatorThatComparesOnlyTheImagePassesForNoOtherFieldOfThePodTemplate(t *testing.T) {
	for _, rest := range []flaw{uncompared, sound} {
		s, probes := simulate(1, 12, func(_ int, g group) flaw { return map[group]flaw{content: rest}[g] })
		for i, probe := range probes[len(probes)-12:] {
			if probe.group, probe.path = template, state.Keys("spec", "template", "spec", fmt.Sprint("field", i)); i == 11 {
				probe.path, s.flaws[probe] = state.Keys("spec", "template", "spec", "image"), sound
			}
		}
		assert.Equal(t, s.planted(), causesOf(t, s, probes))
		if rest == sound {
			assert.Equal(t, 2, s.rollouts, "a sound operator needs one rollout for all the fields, and one for a sample")
		}
	}
}

func TestAFaultThatBlocksOneOperatorDoesNotUseUpTheRoundOfOneLabelForAnother(t *testing.T) {
	s, probes := simulate(2, 0, func(int, group) flaw { return sound })
	r := newRounds(s, experiment.Spec{Audit: &experiment.AuditOptions{}})
	r.suspect(probes[:1], experiment.ReconcileBlocked, false)
	r.suspect(probes[4:7], experiment.NotDetected, true)
	assert.Equal(t, probes[:1], probesOf(r.nextRound(t.Context())))
	assert.Len(t, r.nextRound(t.Context()), 1)
	assert.Len(t, r.nextRound(t.Context()), 2)
}
