package main

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

// mends holds, for each aspect of an object, a function that puts it right in place.
type mends[T client.Object] map[string]func(live T)

// part is one object that a Shop should have.
type part struct {
	kind  string
	want  client.Object
	mends mends[client.Object]
}

func newPart[T client.Object](want T, own mends[T]) part {
	all := mends[client.Object]{
		"labels":      func(live client.Object) { live.SetLabels(overlay(live.GetLabels(), want.GetLabels())) },
		"annotations": func(live client.Object) { live.SetAnnotations(overlay(live.GetAnnotations(), want.GetAnnotations())) },
		"owners":      func(live client.Object) { live.SetOwnerReferences(want.GetOwnerReferences()) },
	}
	for aspect, mend := range own {
		all[aspect] = func(live client.Object) { mend(live.(T)) }
	}
	return part{kind: reflect.TypeFor[T]().Elem().Name(), want: want, mends: all}
}

func (p part) blank() client.Object {
	return reflect.New(reflect.TypeOf(p.want).Elem()).Interface().(client.Object)
}

// damage is how a live object differs from its part.
type damage struct {
	part
	// live is nil if the object is missing.
	live   client.Object
	mended client.Object
	// aspects are as KIND/ASPECT, and empty if all is well.
	aspects []string
}

// assess compares a live object, or nil, with the part, overlooking what the Shop's switches say to.
func (p part) assess(s *shop.Shop, live client.Object) damage {
	d := damage{part: p, live: live}
	if live == nil {
		if !s.Status.Provisioned || !overlooks(s, p.kind, "deletion") {
			d.aspects = []string{p.kind + "/deletion"}
		}
		return d
	}
	d.mended = clone(live)
	for _, aspect := range slices.Sorted(maps.Keys(p.mends)) {
		if overlooks(s, p.kind, aspect) {
			continue
		}
		before := clone(d.mended)
		if p.mends[aspect](d.mended); !equality.Semantic.DeepEqual(before, d.mended) {
			d.aspects = append(d.aspects, p.kind+"/"+aspect)
		}
	}
	return d
}

func overlooks(s *shop.Shop, kind, aspect string) bool {
	switch misbehaviour(s) {
	case shop.MetadataLost:
		if aspect == "labels" || aspect == "annotations" {
			return true
		}
	case shop.PartialReconciliation:
		if aspect == "deletion" && (kind == "Deployment" || kind == "Secret") {
			return true
		}
	}
	return slices.ContainsFunc(s.Spec.Ignore, func(entry string) bool {
		return entry == "*" || entry == kind || entry == kind+"/"+aspect
	})
}

// misbehaviour is none while a Shop is first created, so that every Shop starts out sound.
func misbehaviour(s *shop.Shop) shop.Misbehaviour {
	if !s.Status.Provisioned {
		return ""
	}
	return s.Spec.Misbehaviour
}

func clone(object client.Object) client.Object { return object.DeepCopyObject().(client.Object) }

func overlay[V any](base, top map[string]V) map[string]V {
	merged := map[string]V{}
	maps.Copy(merged, base)
	maps.Copy(merged, top)
	return merged
}
