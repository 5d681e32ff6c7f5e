package kube

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Redact rewrites a validation error, which can quote the object that was sent, to name only fields and reasons.
// Other errors pass unchanged.
func Redact(err error) error {
	refused, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || refused.ErrStatus.Details == nil {
		return err
	}
	var causes []string
	for _, cause := range refused.ErrStatus.Details.Causes {
		causes = append(causes, redactCause(cause))
	}
	status := *refused.ErrStatus.DeepCopy()
	status.Message = "the API server refused it as invalid: " + strings.Join(causes, "; ")
	return &apierrors.StatusError{ErrStatus: status}
}

// redactCause keeps the two ends of "Invalid value: VALUE: reason".
func redactCause(cause metav1.StatusCause) string {
	if cause.Field == "" {
		return "denied by an admission policy"
	}
	line, _, _ := strings.Cut(cause.Message, "\n")
	parts := strings.Split(line, ": ")
	text := cause.Field + ": " + parts[0]
	quotesValue := cause.Type != metav1.CauseTypeForbidden && cause.Type != metav1.CauseTypeFieldValueRequired
	if reason := parts[len(parts)-1]; (len(parts) > 2 || len(parts) == 2 && !quotesValue) && !strings.ContainsAny(reason, `"{}`) {
		text += ": " + reason
	}
	return text
}

// IgnoreNotFound treats "already gone" as success.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Reason describes an API error without its message, which names the object.
func Reason(err error) string {
	if reason := apierrors.ReasonForError(err); reason != metav1.StatusReasonUnknown {
		return string(reason)
	}
	return "the request failed"
}
