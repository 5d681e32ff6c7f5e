package harness

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// Records lists, as KIND/NAME, the rollback records that mention the Job's UID anywhere. It does not use
// the product's own reader, which could overlook the very record that is left.
func (c *Cluster) Records(job *batchv1.Job) []string {
	c.T.Helper()
	options := metav1.ListOptions{LabelSelector: kube.Prefix + "rollback"}
	configMaps, err := c.Client.CoreV1().ConfigMaps(job.Namespace).List(c.Ctx, options)
	require.NoError(c.T, err)
	secrets, err := c.Client.CoreV1().Secrets(job.Namespace).List(c.Ctx, options)
	require.NoError(c.T, err)

	var names []string
	for _, record := range configMaps.Items {
		if strings.Contains(fmt.Sprint(record.Labels, record.Annotations, record.Data), string(job.UID)) {
			names = append(names, "configmap/"+record.Name)
		}
	}
	for _, record := range secrets.Items {
		if strings.Contains(fmt.Sprintf("%s %s %s", record.Labels, record.Annotations, record.Data), string(job.UID)) {
			names = append(names, "secret/"+record.Name)
		}
	}
	return names
}

// AssertNoRecord asserts that no record of the Job is left now.
func (c *Cluster) AssertNoRecord(job *batchv1.Job) {
	c.T.Helper()
	assert.Empty(c.T, c.Records(job), "records of job/%s are left", job.Name)
}

// AwaitNoRecord waits until no record of the Job is left, for long enough that the sweeper gets its turn.
func (c *Cluster) AwaitNoRecord(job *batchv1.Job) {
	c.T.Helper()
	c.Until(Verdict, "the records of job/"+job.Name+" to go", func() bool { return len(c.Records(job)) == 0 })
}
