package policy

import (
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
)

// Experiments, as "field=value" words. A later word overrides an earlier one, and a bare field drops it.
const (
	drift    = "type=ConfigDrift namespace=shop resourceType=ConfigMap name=settings key=mode value=broken "
	high     = "dangerLevel=high allowDangerous=true "
	deletion = "type=NamespaceDeletion namespace=shop " + high
	stomp    = "type=LabelStomping namespace=shop apiVersion=v1 kind=Service name=web labelKey=app dangerLevel=medium "
)

func annotated(words string) map[string]string {
	all := map[string]string{}
	for word := range strings.FieldsSeq(words) {
		field, value, set := strings.Cut(word, "=")
		if all[kube.Prefix+field] = value; !set {
			delete(all, kube.Prefix+field)
		}
	}
	return all
}

// saturdayNoon is 13:00:30 in Berlin.
var saturdayNoon = time.Date(2027, time.January, 2, 12, 0, 30, 0, time.UTC)

func submit(words string, changes ...func(*Submission)) Violations {
	s := Submit(install.Config{
		Namespace: "snap", ExperimentNamespaces: []string{"lab", "lab2"},
		Faults:              []string{"ConfigDrift", "NamespaceDeletion", "LabelStomping", "RBACRevoke"},
		ProtectedNamespaces: []string{"vault"}, ProtectedPrefixes: []string{"prod-"},
	}, "lab", annotated(words))
	s.Now, s.Facts.Authorized = saturdayNoon, true
	for _, change := range changes {
		change(&s)
	}
	return Check(s)
}

func targets(s *Submission) { s.Config.TargetNamespaces = []string{"shop"} }

func confined(s *Submission) { targets(s); s.Config.Confined = true }

func denied(s *Submission) {
	s.Facts.Requester, s.Facts.Authorized, s.Facts.Denied = "eve", false, []access.Need{{Verb: "patch", Ref: s.Spec.Fault.Target}}
}

func heldBy(jobNamespace string, target kube.Ref) func(*Submission) {
	return func(s *Submission) { s.Facts.Holders = []Holder{{kube.Job.Named(jobNamespace, "first"), target}} }
}

func windows(zone string, expressions ...string) func(*Submission) {
	return func(s *Submission) { s.Config.TimeZone, s.Config.Windows = zone, expressions }
}

func recurring(policy batchv1.ConcurrencyPolicy, deadline *int64) func(*Submission) {
	return func(s *Submission) {
		s.Schedule = &batchv1.CronJobSpec{ConcurrencyPolicy: policy, StartingDeadlineSeconds: deadline}
	}
}

func job(words string, changes ...func(*batchv1.Job)) *batchv1.Job {
	j := &batchv1.Job{Name: "run", Annotations: annotated(words)}
	for _, change := range changes {
		change(j)
	}
	return j
}

func suspended(j *batchv1.Job) { j.Spec.Suspend = new(true) }

func failed(j *batchv1.Job) {
	j.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue}}
}

func labelled(words string) func(*batchv1.Job) {
	return func(j *batchv1.Job) { j.Labels = annotated(words) }
}

// fixture is a refusal that says something, and its nearest neighbour that the rule admits.
type fixture struct {
	says              string
	refused, admitted Violations
}

var (
	settings = kube.ConfigMap.Named("shop", "settings")
	sound    = recurring(batchv1.ForbidConcurrent, new(int64(maxStartingDeadline)))
)

var fixtures = map[Rule][]fixture{
	Spec: {
		{"snapback.chaos/key: is required", submit(drift + "key"), submit(drift + "value=")},
		{"snapback.chaos/type: is required", submit(drift + "type"), submit(drift + "type=configdrift")},
		{"did you mean snapback.chaos/ttl?", submit(drift + "tll=5s"), submit(drift + "ttl=5s")},
		{"PodKill is not enabled", submit("type=PodKill namespace=shop labelSelector=app"), submit(stomp)},
		{"give checks or operator", submit(drift + "expect=Tolerate"), submit(drift + "expect=Tolerate operator=ops/deploy/op")},
	},
	Danger: {
		{"the danger of NamespaceDeletion is high", submit(deletion + "dangerLevel=medium"), submit(deletion)},
		{"set snapback.chaos/dangerLevel: medium", submit(stomp + "dangerLevel"), submit(stomp)},
		{"high is not confirmed", submit(drift + "dangerLevel=high"), submit(drift + high)},
		{"protected prefix openshift-", submit(drift + "namespace=openshift-x"), submit(drift + high + "namespace=openshift-x")},
		{"protected prefix prod-", submit(drift + "namespace=prod-eu"), submit(drift + "namespace=production")},
		{"PersistentVolume web is cluster-scoped", submit(stomp + "kind=PersistentVolume"), submit(stomp + high + "kind=PersistentVolume")},
		{
			"serves an admission webhook", submit(drift, func(s *Submission) { s.Facts.ServesAPI = true }),
			submit(drift+high, func(s *Submission) { s.Facts.ServesAPI = true }),
		},
	},
	Namespace: {
		{`"kube-system"`, submit(drift + "namespace=kube-system"), submit(drift + "namespace=kube-system2")},
		{`"odh-chaos-system"`, submit(drift + "namespace=odh-chaos-system"), submit(drift + "namespace=odh")},
		{`"snap"`, submit(drift + "namespace=snap"), submit(drift + "namespace=snaps")},
		{`"lab2"`, submit(drift + "namespace=lab2"), submit(drift + "namespace=lab3")},
		{`"vault"`, submit(drift + "namespace=vault"), submit(drift + "namespace=vault2")},
		{`"default"`, submit(deletion + "namespace=default"), submit(drift + "namespace=default")},
		{"prefix chaos-", submit(deletion + "namespace=chaos-x"), submit(deletion + "namespace=chaosmonkey")},
		{"prefix prod-", submit(stomp + high + "kind=Namespace name=prod-eu"), submit(stomp + high + "namespace=prod-eu")},
		{"protected=true", submit(drift, func(s *Submission) { s.Facts.Protected = true }), submit(drift)},
		{
			"Snapback's own objects", submit(stomp + high + "apiVersion=rbac.authorization.k8s.io/v1 kind=RoleBinding name=snapback-faults"),
			submit(stomp + high + "kind=Namespace name=snapback-demo"),
		},
		{"ConfigMap till/settings is outside", submit(drift+"namespace=till", targets), submit(drift, targets)},
		{"PersistentVolume web is outside", submit(stomp+high+"kind=PersistentVolume", targets), submit(stomp+high+"kind=Namespace name=shop", targets)},
		{"operator reads Deployment ops/op", submit(drift+"operator=ops/deploy/op", confined), submit(drift+"operator=ops/deploy/op", targets)},
	},
	SelfNamespace: {{`"lab" is the experiment's own`, submit(deletion + "namespace=lab"), submit(deletion)}},
	NonChaosConfigMap: {{
		"ConfigMap lab/chaos-rollback-ns-shop",
		submit(deletion, func(s *Submission) {
			s.Facts.InRecordsPlace = new(kube.ConfigMap.Named("lab", "chaos-rollback-ns-shop"))
		}), submit(deletion),
	}},
	Authorization: {{`user "eve" may not patch configmaps/settings in shop`, submit(drift, denied), submit(drift)}},
	Overlap: {
		{`live experiment "first"`, submit(drift, heldBy("lab", settings)), submit(drift+"name=other", heldBy("lab", settings))},
		{"in another experiment namespace", submit(deletion, heldBy("lab2", settings)), submit(deletion+"dryRun=true", heldBy("lab2", settings))},
		{"ConfigMap shop/settings", submit(drift, heldBy("lab", kube.Namespace.Named("", "shop"))), submit(drift, heldBy("lab", settings), sound)},
	},
	Schedule: {
		{"paused", submit(drift, sound, func(s *Submission) { s.Config.Paused = true }), submit(drift, sound)},
		{"concurrencyPolicy Allow", submit(drift, recurring("", new(int64(60)))), submit(drift, sound)},
		{"no startingDeadlineSeconds", submit(drift, recurring(batchv1.ForbidConcurrent, nil)), submit(drift, sound)},
		{"startingDeadlineSeconds 601", submit(drift, recurring(batchv1.ForbidConcurrent, new(int64(601)))), submit(drift, sound)},
		{"next opens at 2027-01-04T09:00:00Z", submit(drift, windows("", "* 9-16 * * 1-5")), submit(drift, windows("", "* 9-16 * * 1-5", "0 12 * * SAT"))},
		{"in Europe/Berlin", submit(drift, windows("Europe/Berlin", "* 12 * * *")), submit(drift, windows("Europe/Berlin", "* 13 * * *"))},
		{"next opens at 2027-01-02T12:01:00Z", submit(drift, windows("", "1-59 * * * *")), submit(drift, windows("", "1-59 * * * *"), sound)},
		{"is not valid", submit(drift, windows("Mars/Olympus", "* * * * *")), submit(drift, windows("Etc/UTC", "* * * * *"))},
		{"never opens", submit(drift, windows("", "* * 30 2 *")), submit(drift)},
	},
	Placement: {
		{"holds only experiments", submit("requester={}"), submit("", func(s *Submission) { s.Namespace = "till" })},
		{"create this in lab or lab2", submit(drift, func(s *Submission) { s.Namespace = "till" }), submit(drift)},
		{"pods/exec", RefusePodAccess("lab", "pods/exec"), nil},
	},
	Immutable: {
		{"snapback.chaos/name", CheckUpdate(job(drift), job(drift+"name=other")), CheckUpdate(job(drift), job(drift, labelled("suite=a")))},
		{"snapback.chaos/value", CheckUpdate(job(drift+"value="), job(drift+"value")), CheckUpdate(job(drift+"value="), job(drift+"value="))},
		{"snapback.chaos/dryRun", CheckUpdate(job(drift), job(drift+"dryRun=")), CheckUpdate(job(drift), job(drift, suspended))},
		{"cannot be resumed", CheckUpdate(job(drift+"started=pod", suspended), job(drift)), CheckUpdate(job(drift, suspended), job(drift))},
		{"snapback.chaos/result", CheckUpdate(job(drift+"result=a"), job(drift+"result=b")), CheckUpdate(job(drift+"result=a"), job(drift))},
		{
			"snapback.chaos/verdict", CheckUpdate(job(drift), job(drift, labelled("verdict=Resilient"))),
			CheckUpdate(job(drift, labelled("verdict=Failed")), job(drift, labelled("verdict=Failed"))),
		},
	},
}
