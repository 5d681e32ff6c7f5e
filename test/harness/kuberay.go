package harness

import "github.com/stretchr/testify/require"

// KubeRay is the KubeRay operator, as an experiment's `operator` names it.
const KubeRay = "kuberay/deployment/kuberay-operator"

// The head runs the workload image, so KubeRay is told to keep its command and is given probes that need no shell.
const rayCluster = `
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray
  annotations: {ray.io/overwrite-container-cmd: "true"}
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        terminationGracePeriodSeconds: 1
        containers:
          - name: head
            image: ` + WorkloadImage + `
            command: [/workload, serve, ":8265"]
            readinessProbe: {tcpSocket: {port: 8265}, periodSeconds: 1}
            livenessProbe: {tcpSocket: {port: 8265}, periodSeconds: 60}
`

// RayCluster creates the RayCluster ray in a new namespace, waits until its head pod is Ready, and
// returns the namespace. KubeRay gives it the Service ray-head-svc.
func (c *Cluster) RayCluster() string {
	c.T.Helper()
	require.Zero(c.T, c.TryKubectl("", "-n", "kuberay", "get", "deployment/kuberay-operator").ExitCode, "run `make kuberay`")
	namespace := c.Namespace()
	c.Apply(namespace, rayCluster)
	c.Kubectl("-n", namespace, "wait", "raycluster/ray", "--for", "condition=HeadPodReady", "--timeout", Startup.String())
	return namespace
}
