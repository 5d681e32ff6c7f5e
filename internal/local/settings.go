package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/engine/rollback"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/jobs"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// Settings are an installed chart's or, on a cluster with no chart, the defaults.
func Settings(ctx context.Context, client *api.Client, releaseNamespace, namespace string) (install.Config, error) {
	config, err := install.Load(ctx, client, releaseNamespace)
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return config, err
	}
	// The right to read the settings comes with the chart, so a refusal usually means that there is none. A chart in
	// another namespace, or one that hides its settings, shows itself by its webhook.
	probe := jobs.Probe(ctx, client, namespace)
	if errors.Is(probe, jobs.ErrNotInstalled) {
		probe = jobs.Probe(ctx, client, metav1.NamespaceDefault) // The first may not exist.
	}
	if probe == nil || apierrors.IsInternalError(probe) {
		return config, fmt.Errorf("a webhook checks experiments, so Snapback's chart is installed and its settings apply; if it is not in %s, give --release-namespace\n%w",
			releaseNamespace, err)
	}
	return policy.DefaultConfig(namespace), nil
}

// MadeLabel marks an experiment namespace that a local run created. The chart uses such a namespace as it is.
const MadeLabel = kube.Prefix + "made-by-local-run"

func (h *Host) ensureNamespace(ctx context.Context) error {
	namespaces := h.Client.Typed.CoreV1().Namespaces()
	// Someone who may not read the namespace may still have the rights that matter, which are those inside it.
	if _, err := namespaces.Get(ctx, h.Namespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return nil
	}
	_, err := namespaces.Create(ctx, &corev1.Namespace{
		Name: h.Namespace, Labels: map[string]string{MadeLabel: "true", kube.PartOfLabel: kube.AppName},
	}, metav1.CreateOptions{FieldManager: kube.FieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the experiment namespace: %w", err)
	}
	return nil
}

func explainRecordAccess(err error, namespace string) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	return fmt.Errorf("%w\n--local keeps its rollback records in %s, as ConfigMaps, Secrets and Leases; ask for the right to manage those there, or give another --experiment-namespace", err, namespace)
}

// UndoKilledRuns finishes what earlier local runs left when they were killed. A record that cannot be undone is
// reported, and keeps new runs off its own target only.
func (h *Host) UndoKilledRuns(ctx context.Context) error {
	records, err := h.store.List(ctx, h.Namespace)
	if err != nil {
		return explainRecordAccess(err, h.Namespace)
	}
	_, stale, err := rollback.Partition(ctx, slices.DeleteFunc(records, func(r *rollback.Stored) bool { return !r.Local }), nil)
	for _, record := range slices.Concat(rollback.InOrder(stale)) {
		about := fmt.Sprintf("the %s on %s, which an earlier local run left", record.Type, record.Target())
		step := runs.Step{Reason: experiment.ReasonUndone, Message: about}
		if err := api.RetryUntilTimeout(ctx, record.Close); err != nil {
			step = runs.Step{Reason: experiment.ReasonCleanupPending, Message: about + ": " + err.Error()}
		} else if displaced := record.DisplacedCopy(); displaced != "" {
			step.Message += "; originals that newer values replaced are in " + displaced
		}
		h.Progress(step)
	}
	h.store.DeleteExpiredLeases(ctx, h.Namespace)
	h.store.DeleteExpiredCopies(ctx, h.Namespace)
	return err
}
