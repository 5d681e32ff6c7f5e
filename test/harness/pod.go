package harness

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pods returns the pods that match a label selector.
func (c *Cluster) Pods(namespace, selector string) []corev1.Pod {
	c.T.Helper()
	list, err := c.Client.CoreV1().Pods(namespace).List(c.Ctx, metav1.ListOptions{LabelSelector: selector})
	require.NoError(c.T, err)
	return list.Items
}

// JobPods returns the Job's pods.
func (c *Cluster) JobPods(job *batchv1.Job) []corev1.Pod {
	c.T.Helper()
	return c.Pods(job.Namespace, batchv1.ControllerUidLabel+"="+string(job.UID))
}

// Logs joins the logs of pods. In place of one that cannot be read, it says why.
func (c *Cluster) Logs(pods ...corev1.Pod) string {
	var all strings.Builder
	for _, pod := range pods {
		log, err := c.Client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(c.Ctx)
		if err != nil {
			log = fmt.Appendf(nil, "no log from pod/%s (%s): %v\n", pod.Name, pod.Status.Phase, err)
		}
		all.Write(log)
	}
	return all.String()
}

// JobLogs joins the logs of the Job's pods.
func (c *Cluster) JobLogs(job *batchv1.Job) string {
	c.T.Helper()
	return c.Logs(c.JobPods(job)...)
}

// KillInjector ends the Job's running injector with SIGKILL, so that it can undo nothing.
func (c *Cluster) KillInjector(job *batchv1.Job) {
	c.T.Helper()
	c.SignalInjector(job, syscall.SIGKILL)
}

// SignalInjector waits until the Job has a running injector, and signals it behind the kubelet's back.
func (c *Cluster) SignalInjector(job *batchv1.Job, signal syscall.Signal) {
	c.T.Helper()
	var container string
	c.Until(Startup, "job/"+job.Name+" to have a running injector", func() bool {
		for _, pod := range c.JobPods(job) {
			for _, status := range pod.Status.ContainerStatuses {
				if status.State.Running != nil {
					container = strings.TrimPrefix(status.ContainerID, "containerd://")
				}
			}
		}
		return container != ""
	})
	c.Shell(`ctr --namespace k8s.io tasks kill --signal "$1" "$2"`, strconv.Itoa(int(signal)), container)
}
