package sweeper

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/rollback"
)

// stopping is how long the injectors get to undo their own faults, which is a little over their grace period.
const stopping = 90 * time.Second

// uninstall stops every experiment and schedule, and undoes every fault. It can be run again after an error, which
// says what is left.
func uninstall(ctx context.Context, client *kube.Client, config install.Config, say func(Report)) error {
	store := rollback.Store{Client: client, Now: time.Now}
	for began := time.Now(); ; {
		running := 0
		for _, namespace := range config.ExperimentNamespaces {
			if err := suspendAll(ctx, client, namespace); err != nil && !store.Vanished(ctx, namespace, err) {
				return fmt.Errorf("stop the experiments in %s: %w", namespace, err)
			}
			injectors, err := store.Injectors(ctx, namespace)
			if err != nil {
				return err
			}
			running += len(injectors)
		}
		if running == 0 || time.Since(began) > stopping {
			break
		}
		if !pause(ctx) {
			return ctx.Err()
		}
	}
	report, err := Sweep(ctx, client, config, Options{Patience: 30 * time.Second})
	say(report)
	if err := errors.Join(err, report.Err()); err != nil {
		return fmt.Errorf("mend what is left, and uninstall again: %w", err)
	}
	if report.Status.Standing > 0 {
		return fmt.Errorf("%d experiments did not stop; uninstall again once they have", report.Status.Standing)
	}
	held, err := heldBindings(ctx, client)
	for _, binding := range held {
		err = errors.Join(err, release(ctx, client, binding.Namespace))
	}
	return err
}

func suspendAll(ctx context.Context, client *kube.Client, namespace string) error {
	patch := []byte(experiment.SuspendPatch)
	cronJobs, jobs := client.Typed.BatchV1().CronJobs(namespace), client.Typed.BatchV1().Jobs(namespace)
	err := kube.Each(ctx, cronJobs.List, metav1.ListOptions{}, func(cronJob *batchv1.CronJob) error {
		if cronJob.Spec.Suspend != nil && *cronJob.Spec.Suspend {
			return nil
		}
		_, err := cronJobs.Patch(ctx, cronJob.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return kube.IgnoreNotFound(err)
	})
	if err != nil {
		return err
	}
	return kube.Each(ctx, jobs.List, metav1.ListOptions{LabelSelector: "!" + experiment.VerdictLabel}, func(job *batchv1.Job) error {
		if experiment.Suspended(job) || experiment.Finished(job) {
			return nil
		}
		_, err := jobs.Patch(ctx, job.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return kube.IgnoreNotFound(err)
	})
}
