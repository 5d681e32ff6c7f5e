package policy

import (
	"fmt"

	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
)

const confirm = kube.Prefix + `allowDangerous: "true"`

// checkDanger: the author must acknowledge at least the fault's own danger, and high for whatever can reach the whole
// cluster. High takes a second word.
func checkDanger(s Submission) Violations {
	given := s.Spec.DangerLevel
	if given == fault.High && !s.Spec.AllowDangerous {
		return Danger.refuse("dangerLevel", "dangerLevel high is not confirmed; set %s", confirm)
	}
	needed, reason := dangerOf(s)
	if !given.Below(needed) {
		return nil
	}
	remedy := fmt.Sprintf("%sdangerLevel: %s", kube.Prefix, needed)
	if needed == fault.High {
		remedy += " and " + confirm
	}
	return Danger.refuse("dangerLevel", "dangerLevel %s is too low, as %s; set %s", given, reason, remedy)
}

func dangerOf(s Submission) (level fault.Danger, reason string) {
	f := s.Spec.Fault
	switch prefix := protectedPrefix(s.Config, f.Target.Home()); {
	case f.Danger == fault.High:
	case !f.Target.Namespaced:
		return fault.High, fmt.Sprintf("%s is cluster-scoped", f.Target)
	case prefix != "":
		return fault.High, fmt.Sprintf("namespace %q has the protected prefix %s", f.Target.Home(), prefix)
	case s.Facts.ServesAPI:
		return fault.High, fmt.Sprintf("namespace %q serves an admission webhook or an APIService", f.Target.Home())
	}
	return f.Danger, fmt.Sprintf("the danger of %s is %s", f.Type, f.Danger)
}
