package harness

import (
	"fmt"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

// The operators that every test may use, as an experiment's `operator` names them.
const (
	SharedOperator = "sample-operator/deployment/sample-operator"
	CertManager    = "cert-manager/deployment/cert-manager"
)

// Operator is an instance of the sample operator that serves one test, which may therefore break it.
// Its Deployment, ServiceAccount and Lease are named sample-operator, and its pods are labelled
// app=sample-operator.
type Operator struct {
	// Namespace holds the instance, and is also the name of its ClusterRoleBinding.
	Namespace string
	// Workload is the value for an experiment's `operator`.
	Workload string
	cluster  *Cluster
}

// LeaderElect is the flag that makes a private operator hold a Lease.
const LeaderElect = "-leader-elect"

// PrivateOperator deploys a copy of the shared operator with further flags, and waits until it runs.
func (c *Cluster) PrivateOperator(flags ...string) Operator {
	c.T.Helper()
	shared, err := c.Client.AppsV1().Deployments(shop.Manager).Get(c.Ctx, shop.Manager, metav1.GetOptions{})
	require.NoError(c.T, err, "run `make sample-operator`")
	namespace := c.Namespace()
	c.ApplyTemporarily(namespace, fmt.Sprintf(`
apiVersion: v1
kind: ServiceAccount
metadata: {name: sample-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sample-operator}
subjects: [{kind: ServiceAccount, name: sample-operator, namespace: %[1]s}]
`, namespace))

	private := &appsv1.Deployment{Name: shop.Manager, Spec: shared.Spec}
	private.Spec.Template.Spec.Containers[0].Args = append([]string{"-selector", shop.InstanceLabel + "=" + namespace}, flags...)
	_, err = c.Client.AppsV1().Deployments(namespace).Create(c.Ctx, private, metav1.CreateOptions{})
	require.NoError(c.T, err)
	c.AwaitRollout(namespace, shop.Manager)
	return Operator{Namespace: namespace, Workload: namespace + "/deployment/" + shop.Manager, cluster: c}
}

// Shop is Cluster.Shop for this instance.
func (o Operator) Shop(spec shop.Spec) string {
	o.cluster.T.Helper()
	return o.cluster.createShop(spec, map[string]string{shop.InstanceLabel: o.Namespace})
}
