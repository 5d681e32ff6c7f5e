package review

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/policy"
)

// scopedAuthorizer stands in for an authorizer that goes by UID and extra, as RBAC in the test cluster does not. It
// knows of no object.
func scopedAuthorizer(w http.ResponseWriter, request *http.Request) {
	var review authorizationv1.SubjectAccessReview
	if json.NewDecoder(request.Body).Decode(&review) != nil {
		http.NotFound(w, request)
		return
	}
	review.Status.Allowed = review.Spec.UID == "7" && slices.Contains(review.Spec.Extra["scopes"], "full")
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func recheck(t *testing.T, api http.HandlerFunc, stamp string) error {
	server := httptest.NewServer(api)
	defer server.Close()
	client, err := kube.NewClient(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	require.NoError(t, err)
	_, err = Recheck(t.Context(), client, install.Config{ExperimentNamespaces: []string{"lab"}, Faults: []string{"SecretDeletion"}},
		&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "lab", Annotations: map[string]string{
			experiment.TypeAnnotation: "SecretDeletion", kube.Prefix + "namespace": "shop", kube.Prefix + "name": "login",
			kube.Prefix + "dangerLevel": "high", kube.Prefix + "allowDangerous": "true", experiment.RequesterAnnotation: stamp,
		}}})
	return err
}

func withScope(scope string) string {
	return experiment.Stamp(authenticationv1.UserInfo{Username: "ann", UID: "7", Extra: map[string]authenticationv1.ExtraValue{"scopes": {scope}}})
}

func TestRightsThatDependOnUIDAndExtraCount(t *testing.T) {
	assert.NoError(t, recheck(t, scopedAuthorizer, withScope("full")))
	assert.ErrorContains(t, recheck(t, scopedAuthorizer, withScope("read")), `[authorization] user "ann" may not delete secrets/login in shop`)
}

func TestAJobWithNoStampIsRefused(t *testing.T) {
	violations, _ := errors.AsType[policy.Violations](recheck(t, scopedAuthorizer, ""))
	assert.True(t, violations.Has(policy.Authorization))
}

func TestAFailedRequestIsNeitherAPassNorARefusal(t *testing.T) {
	for _, failing := range []string{http.MethodGet, http.MethodPost} {
		err := recheck(t, func(w http.ResponseWriter, request *http.Request) {
			if request.Method == failing {
				http.Error(w, "down", http.StatusInternalServerError)
				return
			}
			scopedAuthorizer(w, request)
		}, withScope("full"))
		require.Error(t, err, failing)
		assert.NotErrorAs(t, err, new(policy.Violations), failing)
	}
}
