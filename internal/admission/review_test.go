package admission

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// scopedAuthorizer stands in for an authorizer that goes by UID and extra, as RBAC in the test cluster does not. It
// knows of no object.
func scopedAuthorizer(w http.ResponseWriter, request *http.Request) {
	var asked authorizationv1.SubjectAccessReview
	if json.NewDecoder(request.Body).Decode(&asked) != nil {
		http.NotFound(w, request)
		return
	}
	asked.Status.Allowed = asked.Spec.UID == "7" && slices.Contains(asked.Spec.Extra["scopes"], "full")
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(asked)
}

func review(t *testing.T, handler http.HandlerFunc, user authenticationv1.UserInfo) error {
	server := httptest.NewServer(handler)
	defer server.Close()
	client, err := api.NewClient(&rest.Config{Host: server.URL, ContentType: "application/json"})
	require.NoError(t, err)
	config := install.Config{ExperimentNamespaces: []string{"lab"}, Faults: []string{"SecretDeletion"}}
	_, err = Direct(client).Review(t.Context(), policy.Submit(config, "lab", map[string]string{
		annotations.Type: "SecretDeletion", kube.Prefix + "namespace": "shop", kube.Prefix + "name": "login",
		kube.Prefix + "dangerLevel": "high", kube.Prefix + "allowDangerous": "true",
	}), access.User{Client: client, Info: user})
	return err
}

func withScope(scope string) authenticationv1.UserInfo {
	return authenticationv1.UserInfo{Username: "ann", UID: "7", Extra: map[string]authenticationv1.ExtraValue{"scopes": {scope}}}
}

func TestRightsThatDependOnUIDAndExtraCount(t *testing.T) {
	assert.NoError(t, review(t, scopedAuthorizer, withScope("full")))
	assert.ErrorContains(t, review(t, scopedAuthorizer, withScope("read")), `[authorization] user "ann" may not delete secrets/login in shop`)
}

func TestAFailedRequestIsNeitherAPassNorARefusal(t *testing.T) {
	for _, failing := range []string{http.MethodGet, http.MethodPost} {
		err := review(t, func(w http.ResponseWriter, request *http.Request) {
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
