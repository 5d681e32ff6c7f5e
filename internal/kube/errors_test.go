package kube

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestRedactKeepsTheFieldAndTheReasonAndNeverTheValue(t *testing.T) {
	at := field.NewPath("data").Key("k")
	for _, c := range []struct {
		refusal *field.Error
		want    string
	}{
		{field.Invalid(at, "canary", "must be short"), "data[k]: Invalid value: must be short"},
		{field.Invalid(at, "a: canary: b\ncanary", "must be short"), "data[k]: Invalid value: must be short"},
		{field.Invalid(at, "a: canary", ""), "data[k]: Invalid value"},
		{field.Invalid(at, map[string]string{"a": "b: canary"}, ""), "data[k]: Invalid value"},
		{field.Invalid(at, "x", `"canary" is not JSON`), "data[k]: Invalid value"},
		{field.Duplicate(at, "canary"), "data[k]: Duplicate value"},
		{field.NotSupported(at, "canary", []string{"a"}), "data[k]: Unsupported value"},
		{field.Forbidden(at, "field is immutable\n-canary\n+other"), "data[k]: Forbidden: field is immutable"},
		{field.Required(at, "give one"), "data[k]: Required value: give one"},
	} {
		err := Redact(fmt.Errorf("update: %w", apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "login", field.ErrorList{c.refusal})))
		assert.EqualError(t, err, "the API server refused it as invalid: "+c.want)
		assert.True(t, apierrors.IsInvalid(err))
	}
}

func TestRedactDropsTheMessageOfAnAdmissionPolicy(t *testing.T) {
	err := Redact(&apierrors.StatusError{ErrStatus: metav1.Status{
		Reason: metav1.StatusReasonInvalid, Message: "canary is too short",
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Message: "canary is too short"}}},
	}})
	assert.EqualError(t, err, "the API server refused it as invalid: denied by an admission policy")
}

func TestRedactPassesOtherErrors(t *testing.T) {
	for _, err := range []error{nil, errors.New("timeout"), apierrors.NewConflict(Secret.GVR().GroupResource(), "login", errors.New("stale"))} {
		assert.Equal(t, err, Redact(err))
	}
}
