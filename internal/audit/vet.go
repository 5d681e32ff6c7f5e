package audit

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/policy"
	"github.com/snapback-chaos/snapback/internal/runs"
)

// Vet asks admission about each item, so that the plan shows what will really run. Where the namespace makes a mild
// fault dangerous, it acknowledges that only if the user has.
func (p Plan) Vet(ctx context.Context, client *kube.Client, jobNamespace string, allowDangerous bool) error {
	var asks errgroup.Group
	asks.SetLimit(requestsAtOnce)
	for i, item := range p.Items {
		ask := func() (*runs.Refusal, error) {
			err := runs.Admit(ctx, client, runs.Submittable(item.Experiment, jobNamespace, 0))
			if refusal, refused := errors.AsType[*runs.Refusal](err); refused {
				return refusal, nil
			}
			return nil, err
		}
		asks.Go(func() error {
			refusal, err := ask()
			if refusal != nil && allowDangerous && refusal.Cites(policy.Danger) {
				acknowledge(item.Experiment, fault.High)
				refusal, err = ask()
			}
			if refusal != nil && !refusal.Only(policy.Overlap) {
				p.Items[i].Refusal = refusal.Message
			}
			return err
		})
	}
	return asks.Wait()
}
