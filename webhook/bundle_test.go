package webhook

import (
	"encoding/pem"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABundleHoldsTheNewCAAndOnlyTheOneBefore(t *testing.T) {
	ca := func(name string) []byte {
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(name)})
	}
	assert.Equal(t, ca("first"), bundleWith(ca("first"), nil))
	assert.Equal(t, ca("first"), bundleWith(ca("first"), []byte("junk")))
	assert.Equal(t, slices.Concat(ca("third"), ca("second")), bundleWith(ca("third"), bundleWith(ca("second"), ca("first"))))
}
