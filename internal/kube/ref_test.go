package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRefsOverlapWhereFaultsCouldMeet(t *testing.T) {
	settings := ConfigMap.Named("shop", "settings")
	for other, want := range map[Ref]bool{
		settings:                             true,
		ConfigMap.Named("shop", ""):          true,
		Namespace.Named("", "shop"):          true,
		ConfigMap.Named("shop", "other"):     false,
		ConfigMap.Named("other", "settings"): false,
		Secret.Named("shop", "settings"):     false,
		Namespace.Named("", "settings"):      false,
		ClusterRole.Named("shop", "shop"):    false,
	} {
		assert.Equal(t, want, settings.Overlaps(other), other)
		assert.Equal(t, want, other.Overlaps(settings), other)
	}
}
