package install

import (
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// The sweeper keeps its Status as JSON in an annotation of a ConfigMap in the release namespace. The chart makes the
// ConfigMap and never renders the annotation.
const (
	StatusConfigMapName = "snapback-status"
	StatusAnnotation    = kube.Prefix + "last-sweep"
)

// Status is what the last sweep left. It names nothing, so anyone may see it.
type Status struct {
	SweptAt time.Time `json:"sweptAt,omitzero"`
	// Standing counts the faults of live runs.
	Standing int `json:"standing"`
	// Pending counts the records that could not be read or undone.
	Pending int `json:"pending"`
	// OldestPending is when the oldest of those was made.
	OldestPending time.Time `json:"oldestPending,omitzero"`
}

// StatusOf decodes the status, which is zero before the first sweep.
func StatusOf(configMap *corev1.ConfigMap) (Status, error) {
	var status Status
	if text, found := configMap.Annotations[StatusAnnotation]; found {
		if err := json.Unmarshal([]byte(text), &status); err != nil {
			return Status{}, fmt.Errorf("read %s: %w", StatusAnnotation, err)
		}
	}
	return status, nil
}
