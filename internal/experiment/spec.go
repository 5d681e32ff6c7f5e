// Package experiment reads a typed experiment and its result from a Job's annotations.
package experiment

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// Spec is an experiment as its author described it, with defaults filled in.
type Spec struct {
	Fault          fault.Fault
	Namespace      string
	DangerLevel    fault.Danger
	AllowDangerous bool

	TTL, RecoveryTimeout, Settle time.Duration
	Expect                       fault.Expectation
	// Operator is the operator's workload, or nil.
	Operator *kube.Ref
	// Manager is the prefix of the field manager under test, or empty for the default.
	Manager            string
	Checks             []Check
	MaxReconcileCycles int
	AcceptIrreversible []Hazard
	DryRun             bool

	Component, Description string
}

// TargetName is the target as results and reports name it, with the fault's selector if it has one.
func (s Spec) TargetName() string {
	if s.Fault.Selector == "" {
		return s.Fault.Target.String()
	}
	return s.Fault.Target.String() + " (" + s.Fault.Selector + ")"
}

// Hazard names something that a fault would destroy for good.
type Hazard string

// The hazards that preflight knows.
const (
	Volumes              Hazard = "volumes"
	Finalizers           Hazard = "finalizers"
	LoadBalancers        Hazard = "load-balancers"
	Tokens               Hazard = "tokens"
	APIBackends          Hazard = "api-backends"
	Unreadable           Hazard = "unreadable"
	CertificateAuthority Hazard = "certificate-authority"
)

// Hazards lists them all.
var Hazards = []Hazard{Volumes, Finalizers, LoadBalancers, Tokens, APIBackends, Unreadable, CertificateAuthority}

var booleans = []string{"true", "false"}

// CommonFields lists the annotations that every experiment may have, with this fault's defaults.
func CommonFields(d *fault.Definition) []fault.Field {
	seconds := func(own, usual time.Duration) string { return strconv.Itoa(int(cmp.Or(own, usual).Seconds())) + "s" }
	return []fault.Field{
		fault.NamespaceField,
		{Name: "dangerLevel", Help: "the danger that the author acknowledges", Default: string(fault.Low), Choices: texts(fault.Dangers)},
		{Name: "allowDangerous", Help: "confirms a dangerLevel of high", Default: "false", Choices: booleans},
		{Name: "ttl", Help: "the longest that the fault may stand, at most 1h", Default: seconds(d.TTL, 300*time.Second)},
		{Name: "recoveryTimeout", Help: "how long the operator gets; ttl cuts it short", Default: seconds(d.RecoveryTimeout, 30*time.Second)},
		{Name: "settle", Help: "how long recovery must hold before it counts", Default: "2s"},
		{
			Name: "expect", Help: "whether the operator must undo the fault, may also adapt to it, or need only live with it",
			Default: string(d.Expect), Choices: texts([]fault.Expectation{fault.Restore, fault.Either, fault.Tolerate}),
		},
		{Name: "operator", Help: "NAMESPACE/KIND/NAME of the operator's workload, watched for crashes"},
		{Name: "manager", Help: "prefix of the field manager under test; by default any but kubectl, Helm, Argo CD, Flux and Kubernetes itself"},
		{Name: "checks", Help: "what must hold before the fault and after recovery, one a line"},
		{Name: "maxReconcileCycles", Help: "more bursts of writes than this is Degraded", Default: "10"},
		{Name: "acceptIrreversible", Help: "hazards to accept, comma-separated: " + strings.Join(texts(Hazards), ", ")},
		{Name: "dryRun", Help: "do preflight, print the plan and change nothing", Default: "false", Choices: booleans},
		{Name: "component", Help: "the component's name in reports"},
		{Name: "description", Help: "what the experiment shows, for reports"},
	}
}

func texts[T ~string](values []T) []string {
	var all []string
	for _, value := range values {
		all = append(all, string(value))
	}
	return all
}
