package charts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/jobs"
)

// These tests read the rendered chart. None of the platforms that they name is run.

func subjectsOf(t *testing.T, r rendering) (names []string) {
	for key, object := range r {
		if strings.HasSuffix(object.GetKind(), "RoleBinding") {
			for _, subject := range get[rbacv1.RoleBinding](t, r, key).Subjects {
				names = append(names, subject.Name)
			}
		}
	}
	return names
}

func TestNothingIsBoundToEveryoneOnGKEWhichCanForbidIt(t *testing.T) {
	const everyone = "system:authenticated"
	gke := onServer(t, "v1.33.5-gke.1080000")
	assert.Contains(t, subjectsOf(t, render(t, "")), everyone)
	assert.NotContains(t, subjectsOf(t, render(t, "", gke...)), everyone)
	assert.NotContains(t, subjectsOf(t, render(t, "rbac: {statusGroups: []}")), everyone)
	assert.Contains(t, subjectsOf(t, render(t, "rbac: {statusGroups: [sre@example.com]}", gke...)), "sre@example.com")
}

func TestAKSIsToldToLeaveTheNamespaceSelectorsAlone(t *testing.T) {
	for _, provider := range []string{"self", "cert-manager"} {
		configuration := render(t, "tls: {provider: "+provider+"}")["MutatingWebhookConfiguration /"+install.WebhookName]
		assert.Equal(t, "true", configuration.GetAnnotations()["admissions.enforcer/disabled"], provider)
	}
}

func TestTemplatesPassTheUsualPodPoliciesAndDoNotCountInArgoCDsHealth(t *testing.T) {
	r := render(t, everything, "--set=image.repository=registry.example.com/snapback")
	for _, key := range []string{"CronJob lab/config-drift", "CronJob lab/nightly"} {
		template := get[batchv1.CronJob](t, r, key)
		container := template.Spec.JobTemplate.Spec.Template.Spec.Containers[0]
		assert.Equal(t, "registry.example.com/snapback:"+jobs.PlaceholderTag, container.Image)
		assert.NotZero(t, container.Resources.Requests.Cpu().MilliValue()*container.Resources.Requests.Memory().Value()*container.Resources.Limits.Memory().Value())
		assert.Equal(t, "true", template.Annotations["argocd.argoproj.io/ignore-healthcheck"])
	}
	assert.Equal(t, "Delete=false,Prune=false", r["Namespace /lab"].GetAnnotations()["argocd.argoproj.io/sync-options"])
}

func TestTheWebhookLeavesTheKubeletsPortAloneOnEKS(t *testing.T) {
	port := func(values string, args ...string) int32 {
		return get[appsv1.Deployment](t, render(t, values, args...), "Deployment snap/"+install.WebhookName).Spec.Template.Spec.Containers[0].Ports[0].ContainerPort
	}
	eks := onServer(t, "v1.33.5-eks-113cf36")
	assert.EqualValues(t, 10250, port(""))
	assert.EqualValues(t, 9443, port("", eks...))
	assert.EqualValues(t, 10260, port("webhook: {port: 10260}", eks...))
}
