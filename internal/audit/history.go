package audit

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
	"github.com/snapback-chaos/snapback/internal/kube/watch"
	"github.com/snapback-chaos/snapback/internal/state"
)

// history is what became of one probe's fault, as its object's updates show.
type history struct {
	// landed means that the fault itself was seen.
	landed bool
	fate   fate
	// at is when the fault first stopped standing, and by the manager that repaired it.
	at time.Time
	by string
}

// hotWrites is how many more writes than faults an operator may make before the verdict is left to the engine.
const hotWrites = 4

// version is an object as one update left it.
type version struct {
	watch.Update
	// changed is the fields outside status that the update changed. It is worked out once, when first needed.
	changed func() *fieldpath.Set
}

func versionOf(update watch.Update) version {
	return version{update, sync.OnceValue(func() *fieldpath.Set {
		return managedfields.WithoutStatus(state.ChangedFields(cmp.Or(update.Old, &unstructured.Unstructured{}), update.New))
	})}
}

// authors lists the managers that changed something at, in or around a path.
func (v version) authors(path state.Path) []string {
	touched := fieldpath.NewSet()
	for _, changed := range state.Paths(v.changed()) {
		if changed.HasPrefix(path) || path.HasPrefix(changed) {
			touched.Insert(fieldpath.Path(changed))
		}
	}
	return managedfields.Owners(v.New, touched)
}

// editHistories follows the probes of one write through the versions of their object.
func editHistories(c change.Change, probes []*Probe, versions []version) map[*Probe]history {
	// The fault is conditional on the version that was read, so it is the update that follows that version.
	first := slices.IndexFunc(versions, func(v version) bool { return v.Old != nil && v.Old.GetResourceVersion() == c.ResourceVersion })
	if first < 0 {
		return nil
	}
	versions = versions[first+1:]
	tested, writes := managedfields.Tested(probes[0].Spec.Manager), 0
	for _, v := range versions {
		if v.New != nil && slices.ContainsFunc(v.authors(nil), tested) {
			writes++
		}
	}
	histories := map[*Probe]history{}
	for _, probe := range probes {
		path := probe.path.Pinned(c.Before)
		at := slices.IndexFunc(c.Edits, func(e change.Edit) bool { return len(e.Path) == len(path) && e.Path.HasPrefix(path) })
		// With no edit or no original, the object is no longer as it was planned for.
		h := history{fate: unclear}
		if at >= 0 && c.Edits[at].Original != nil {
			h = editHistory(c.Edits[at], probe.path, versions, tested)
		}
		if h.landed = true; h.fate == repaired && writes > len(probes)+hotWrites {
			h.fate = unclear
		}
		histories[probe] = h
	}
	return histories
}

func editHistory(edit change.Edit, field state.Path, versions []version, tested func(string) bool) (h history) {
	for _, v := range versions {
		switch {
		case v.New == nil:
			// An operator may repair an object by making it again.
		case h.fate == standing && edit.Path.Holds(v.New, edit.Injected):
		case !edit.Path.Holds(v.New, edit.Original):
			return history{fate: unclear, at: v.At}
		case h.fate == standing:
			authors := v.authors(field)
			at := slices.IndexFunc(authors, tested)
			if at < 0 {
				return history{fate: unclear, at: v.At}
			}
			h = history{fate: repaired, at: v.At, by: authors[at]}
		}
	}
	return h
}

// deletionHistory follows an object that is deleted. What the operator makes again is the engine's to judge.
func deletionHistory(versions []version) (h history) {
	for _, update := range versions {
		if update.New == nil {
			h.landed = true
		} else if h.landed && h.fate == standing {
			h.fate, h.at = repaired, update.At
		}
	}
	return h
}
