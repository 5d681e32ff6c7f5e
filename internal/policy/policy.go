// Package policy holds the admission rules: pure functions over what was submitted and what the cluster said about
// it. The webhook, the injector and the plugin's offline validation all judge by them.
package policy

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/snapback-chaos/snapback/internal/access"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// Submission is a Job that is about to run, or an active CronJob.
type Submission struct {
	Config install.Config
	// Namespace is the Job's or the CronJob's own.
	Namespace string
	// Annotations are the Job's, or those of the CronJob's template. Spec and Problems are read from them.
	Annotations map[string]string
	Spec        experiment.Spec
	Problems    experiment.Problems
	// Schedule is nil for a Job.
	Schedule *batchv1.CronJobSpec
	Now      time.Time
	Facts    Facts
}

// Facts are what only the cluster can tell. The zero value breaks no rule.
type Facts struct {
	Requester string
	// Denied are the rights that the experiment needs and the requester lacks.
	Denied []access.Need
	// Protected and ServesAPI describe the target's namespace.
	Protected, ServesAPI bool
	// Squatter is a ConfigMap that is not Snapback's and has the name of a namespace deletion's record, or nil.
	Squatter *kube.Ref
	// Holders are other live experiments.
	Holders []Holder
}

// Submit parses a Job's annotations.
func Submit(config install.Config, namespace string, annotations map[string]string) Submission {
	spec, problems := experiment.Parse(annotations)
	return Submission{Config: config, Namespace: namespace, Annotations: annotations, Spec: spec, Problems: problems}
}

// Check lists every violation, in the order of Rules.
func Check(s Submission) Violations {
	if !IsExperiment(s.Annotations) {
		return checkPlacement(s)
	}
	if len(s.Facts.Denied) > 0 {
		// Whoever may not touch the target must not learn about it from a refusal.
		s.Facts = Facts{Requester: s.Facts.Requester, Denied: s.Facts.Denied}
	}
	checks := []func(Submission) Violations{
		checkSpec, checkDanger, checkNamespace, checkSelfNamespace, checkRecordName, checkAuthorization, checkOverlap,
		checkSchedule, checkPlacement,
	}
	if s.Spec.Fault.Definition == nil {
		checks = []func(Submission) Violations{checkSpec, checkSchedule, checkPlacement}
	}
	var all Violations
	for _, check := range checks {
		all = append(all, check(s)...)
	}
	return all
}

// Validate judges a manifest with no cluster, as an installation with default values would that has namespace among
// its experiment namespaces. Namespace may be empty; schedule is nil for a Job or a suspended CronJob.
func Validate(namespace string, annotations map[string]string, schedule *batchv1.CronJobSpec) Violations {
	if namespace == "" {
		namespace = install.DefaultExperimentNamespace
	}
	config := install.Config{Namespace: install.DefaultNamespace, ExperimentNamespaces: []string{namespace}, Faults: fault.Types()}
	s := Submit(config, namespace, annotations)
	s.Schedule = schedule
	return Check(s)
}
