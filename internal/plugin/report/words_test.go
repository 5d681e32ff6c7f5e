package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAClippedFaultKeepsItsTypeAndTheEndOfItsField(t *testing.T) {
	clipped := Clip("CRDMutation spec" + strings.Repeat(".é", 50) + ".periodSeconds")
	assert.Regexp(t, `^CRDMutation spec.*….*\.periodSeconds$`, clipped)
	assert.Len(t, []rune(clipped), 64)
}
