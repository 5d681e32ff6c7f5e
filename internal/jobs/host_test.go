package jobs

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// submitThrough submits a Job to a server that gives these answers in turn, and returns the names that it was sent.
func submitThrough(t *testing.T, answers ...*apierrors.StatusError) (names []string, err error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		var job batchv1.Job
		if r.Method == http.MethodPost {
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&job))
			names = append(names, job.Name)
		}
		if len(answers) == 0 {
			assert.NoError(t, json.NewEncoder(w).Encode(job))
			return
		}
		status := answers[0].ErrStatus
		status.Kind, status.APIVersion, answers = "Status", "v1", answers[1:]
		w.WriteHeader(int(status.Code))
		assert.NoError(t, json.NewEncoder(w).Encode(status))
	}))
	defer server.Close()
	client, err := api.NewClient(&rest.Config{Host: server.URL, ContentType: "application/json"})
	require.NoError(t, err)
	host := Host{Client: client, StartTimeout: time.Minute, Progress: func(runs.Step) {}}
	_, err = host.submit(t.Context(), host.job(runs.Request{Name: "lose-secret", Job: deletion()}))
	return names, err
}

func TestASubmissionOutlastsAPassingErrorAndMakesOneJob(t *testing.T) {
	resource := kube.Job.GVR().GroupResource()
	names, err := submitThrough(t, apierrors.NewInternalError(errors.New("failed calling webhook")),
		apierrors.NewForbidden(resource, "", errors.New("exceeded quota: jobs")), apierrors.NewTimeoutError("no reply", 0), apierrors.NewAlreadyExists(resource, ""))
	require.NoError(t, err)
	assert.Len(t, names, 4)
	assert.Len(t, slices.Compact(names), 1)

	names, err = submitThrough(t, apierrors.NewForbidden(resource, "", errors.New("no")))
	assert.True(t, apierrors.IsForbidden(err))
	assert.Len(t, names, 1)
}
