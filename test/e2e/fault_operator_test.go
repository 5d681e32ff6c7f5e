//go:build cluster

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/snapback-chaos/snapback/test/harness"
)

// chore is a piece of an operator's routine that a fault gets in the way of.
type chore func() error

// temper decides, from how a chore went last time and this time, whether an operator gives up for good.
type temper func(failedBefore, fails bool) bool

func patient(_, _ bool) bool                  { return false }
func brittle(_, fails bool) bool              { return fails }
func resentful(failedBefore, fails bool) bool { return failedBefore && !fails }

const (
	operatorIsWell = "configmap/health jsonpath={.data.state}=well"
	// choreManager is the field manager of the operator that does a chore.
	choreManager = "chore-operator"
)

// repeat runs a step until the function that it returns is called, or the test ends.
func (s site) repeat(step func()) (stop func()) {
	ctx, cancel := context.WithCancel(s.Ctx)
	var running sync.WaitGroup
	running.Go(func() { wait.Until(step, 250*time.Millisecond, ctx.Done()) })
	stop = func() {
		cancel()
		running.Wait()
	}
	s.T.Cleanup(stop)
	return stop
}

// operate is an operator in the test's process, whose health operatorIsWell checks. The function that it returns stops
// it, and reports whether its chore ever failed.
func (s site) operate(work chore, givesUp temper) (stop func() (hindered bool)) {
	s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: health}, data: {state: well}}`)
	s.Eventually(harness.Prompt, "the operator's chore to succeed", work)
	report := func(key, value string) {
		patch := fmt.Appendf(nil, `{"data": {%q: %q}}`, key, value)
		_, err := s.Client.CoreV1().ConfigMaps(s.ns).Patch(s.Ctx, "health", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: choreManager})
		assert.NoError(s.T, err)
	}
	report("hindered", "no")
	hindered := false
	halt := s.repeat(func() {
		fails := work() != nil
		if fails && !hindered {
			// Only an operator that is seen to work can be said to tolerate a fault.
			report("hindered", "yes")
		}
		if givesUp(hindered, fails) {
			report("state", "ill")
		}
		hindered = hindered || fails
	})
	return func() bool {
		halt()
		report("hindered", "no")
		return hindered
	}
}

var rehearsal = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

var idlePod = corev1.PodSpec{Containers: []corev1.Container{{Name: "idle", Image: harness.WorkloadImage}}}

func (s site) readsSettings() chore {
	client := s.As("system:serviceaccount:" + s.ns + ":default").Client
	return func() error {
		_, err := client.CoreV1().ConfigMaps(s.ns).Get(s.Ctx, "settings", metav1.GetOptions{})
		return err
	}
}

func (s site) expectsNoFinalizer() chore {
	return func() error {
		settings, err := s.Client.CoreV1().ConfigMaps(s.ns).Get(s.Ctx, "settings", metav1.GetOptions{})
		if err == nil && len(settings.Finalizers) > 0 {
			return errors.New("an unknown finalizer")
		}
		return err
	}
}

func (s site) addsAPod() chore {
	return func() error {
		_, err := s.Client.CoreV1().Pods(s.ns).Create(s.Ctx, &corev1.Pod{Name: "more", Spec: idlePod}, rehearsal)
		return err
	}
}

func (s site) evictsAPod() chore {
	eviction := &policyv1.Eviction{
		Namespace: s.ns, Name: s.Pods(s.ns, "app=web")[0].Name,
		DeleteOptions: &metav1.DeleteOptions{DryRun: rehearsal.DryRun},
	}
	return func() error {
		// A refusal asks for a retry, which the typed client would wait for.
		return s.Client.CoreV1().RESTClient().Post().Namespace(s.ns).Resource("pods").Name(eviction.Name).SubResource("eviction").
			MaxRetries(0).Body(eviction).Do(s.Ctx).Error()
	}
}

// passesAWebhook relies on a webhook that is down being ignored. Nothing but this chore matches the webhook.
func (s site) passesAWebhook() chore {
	s.applyOutside(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS, labels: {site: $NS}}
webhooks:
  - name: down.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {service: {namespace: $NS, name: absent}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [podtemplates]}]`)
	template := &corev1.PodTemplate{Name: "idle", Template: corev1.PodTemplateSpec{Spec: idlePod}}
	return func() error {
		_, err := s.Client.CoreV1().PodTemplates(s.ns).Create(s.Ctx, template, rehearsal)
		return err
	}
}

// callsAPod also stands in for the network plugin, since the test cluster's enforces no policy: for as long as the
// site has a NetworkPolicy, its pod's link is down.
func (s site) callsAPod() chore {
	pod := s.Pods(s.ns, "app=web")[0]
	container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	pid := strings.TrimSpace(s.Shell(`ctr --namespace k8s.io tasks list | awk -v id="$1" '$1 == id {print $2}'`, container))
	require.NotEmpty(s.T, pid)
	link := "up"
	s.repeat(func() {
		policies, err := s.Client.NetworkingV1().NetworkPolicies(s.ns).List(s.Ctx, metav1.ListOptions{})
		if !assert.NoError(s.T, err) {
			return
		}
		if wanted := map[bool]string{true: "up", false: "down"}[len(policies.Items) == 0]; wanted != link {
			link = wanted
			output := s.Try("", "nsenter", "--target", pid, "--net", "ip", "link", "set", "eth0", link)
			assert.Zero(s.T, output.ExitCode, output.Stderr)
		}
	})
	return func() error {
		connection, err := net.DialTimeout("tcp", net.JoinHostPort(pod.Status.PodIP, "8080"), time.Second)
		if err != nil {
			return fmt.Errorf("call the pod: %w", err)
		}
		return connection.Close()
	}
}
