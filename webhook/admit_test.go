package webhook

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrladmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/snapback-chaos/snapback/internal/admission"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

type ordinaryNamespaces struct{}

func (ordinaryNamespaces) Protected(context.Context, string) (bool, error) { return false, nil }
func (ordinaryNamespaces) ServesAPI(context.Context, string) (bool, error) { return false, nil }

func TestARequestInFlightWhenTheServerBeginsToDrainIsStillJudged(t *testing.T) {
	authorizer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "status": {"allowed": true}}`))
	}))
	defer authorizer.Close()
	client, err := api.NewClient(&rest.Config{Host: authorizer.URL})
	require.NoError(t, err)
	a := admitter{
		reviewer: admission.Reviewer{Client: client, Namespaces: ordinaryNamespaces{}},
		config: func() (install.Config, error) {
			return install.Config{ExperimentNamespaces: []string{"lab"}, Faults: []string{"PodKill"}}, nil
		},
	}
	job, err := json.Marshal(metav1.PartialObjectMetadata{Annotations: map[string]string{
		kube.Prefix + "type": "PodKill", kube.Prefix + "namespace": "shop", kube.Prefix + "labelSelector": "app=web",
	}})
	require.NoError(t, err)
	draining, drain := context.WithCancel(t.Context())
	drain()

	response := a.Handle(draining, ctrladmission.Request{
		Resource: metav1.GroupVersionResource{Resource: kube.Job.Resource}, Operation: admissionv1.Create,
		Namespace: "lab", Object: runtime.RawExtension{Raw: job},
	})
	assert.True(t, response.Allowed, response.Result)
}
