// Package review gathers the facts that the rules need, and has policy judge them.
package review

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/access"
	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/policy"
	"github.com/snapback-chaos/snapback/internal/rollback"
)

// parallelRequests bounds what one review asks of the API server at a time.
const parallelRequests = 16

// Namespaces answers questions about a target's namespace, which need not exist.
type Namespaces interface {
	Protected(ctx context.Context, namespace string) (bool, error)
	ServesAPI(ctx context.Context, namespace string) (bool, error)
}

// Reviewer judges submissions against a cluster.
type Reviewer struct {
	Client     *kube.Client
	Namespaces Namespaces
	// Holders lists the live experiments that overlap a target. Without it, the overlap rule is not checked.
	Holders func(ctx context.Context, target kube.Ref) ([]policy.Holder, error)
}

// Recheck judges an admitted Job once more, against its stamped requester and the cluster as it is now, by every rule
// but overlap. It returns the resolved experiment. A refusal is a policy.Violations; any other error means that it
// could not tell.
func Recheck(ctx context.Context, client *kube.Client, config install.Config, job *batchv1.Job) (experiment.Spec, error) {
	s := policy.Submit(config, job.Namespace, job.Annotations)
	requester, err := experiment.Requester(job.Annotations)
	if err != nil {
		return s.Spec, policy.Unstamped(err)
	}
	return Reviewer{Client: client, Namespaces: Direct{client}}.Review(ctx, s, requester)
}

// Review judges what the requester submits, and returns as Recheck does.
func (r Reviewer) Review(ctx context.Context, s policy.Submission, requester authenticationv1.UserInfo) (experiment.Spec, error) {
	s.Now = time.Now()
	aimed, err := r.resolve(&s)
	if aimed && slices.Contains(s.Config.ExperimentNamespaces, s.Namespace) {
		s.Facts, err = r.gather(ctx, s, requester)
	}
	if err != nil {
		return s.Spec, err
	}
	return s.Spec, policy.Check(s).Err()
}

// resolve completes the submission's types, and reports whether its target is clear enough to ask about. Where it is
// not, the submission has a problem.
func (r Reviewer) resolve(s *policy.Submission) (aimed bool, err error) {
	if slices.ContainsFunc(s.Problems, func(p fault.Problem) bool {
		return slices.Contains([]string{"type", "namespace", "apiVersion", "kind"}, p.Field)
	}) {
		return false, nil
	}
	s.Spec, err = s.Spec.Resolve(r.Client)
	unresolved, failed := errors.AsType[*experiment.ResolveError](err)
	if !failed || !meta.IsNoMatchError(err) && !meta.IsAmbiguousError(err) && !errors.Is(err, fault.ErrUnsuitable) {
		return err == nil, err
	}
	s.Problems = append(s.Problems, fault.Problem{Field: unresolved.Field, Message: unresolved.Err.Error()})
	s.Spec.Checks = nil
	return unresolved.Field == "checks", nil
}

func (r Reviewer) gather(ctx context.Context, s policy.Submission, requester authenticationv1.UserInfo) (policy.Facts, error) {
	facts := policy.Facts{Requester: requester.Username}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	ask := func(answer *bool, question func() (bool, error)) {
		group.Go(func() (err error) {
			*answer, err = question()
			return err
		})
	}

	user, needs := access.User{Client: r.Client, Info: requester}, s.Spec.Needs()
	allowed := make([]bool, len(needs))
	for i, need := range needs {
		ask(&allowed[i], func() (bool, error) { return user.May(ctx, need) })
	}
	target := s.Spec.Fault.Target
	// Outside targetNamespaces the refusal is certain, and the injector may have no right to look.
	if home := target.Home(); home != "" && (len(s.Config.TargetNamespaces) == 0 || slices.Contains(s.Config.TargetNamespaces, home)) {
		ask(&facts.Protected, func() (bool, error) { return r.Namespaces.Protected(ctx, home) })
		if s.Spec.DangerLevel != fault.High {
			ask(&facts.ServesAPI, func() (bool, error) { return r.Namespaces.ServesAPI(ctx, home) })
		}
	}
	if f := s.Spec.Fault; f.Action == change.Delete && target.Is(kube.Namespace) && slices.Contains(s.Config.Faults, f.Type) {
		group.Go(func() (err error) {
			facts.Squatter, err = r.squatter(ctx, rollback.Location(s.Namespace, target))
			return err
		})
	}
	if r.Holders != nil {
		group.Go(func() (err error) {
			facts.Holders, err = r.Holders(ctx, target)
			return err
		})
	}
	err := group.Wait()
	for i, need := range needs {
		if !allowed[i] {
			facts.Denied = append(facts.Denied, need)
		}
	}
	return facts, err
}

// squatter is the object at a record's place, if there is one and it is no record.
func (r Reviewer) squatter(ctx context.Context, place kube.Ref) (*kube.Ref, error) {
	found, err := r.Client.Metadata.Resource(place.GVR()).Namespace(place.Namespace).Get(ctx, place.Name, metav1.GetOptions{})
	if err != nil || rollback.IsRecord(found) {
		return nil, kube.IgnoreNotFound(err)
	}
	return &place, nil
}
