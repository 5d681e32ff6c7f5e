package fault

import (
	"context"
	"fmt"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var webhookDisrupt = &Definition{
	Type: "WebhookDisrupt", Template: "webhook-disrupt", Danger: High, Expect: Tolerate,
	Summary: "Sets the failure policy of admission webhooks",
	Fields: []Field{
		{Name: "webhookName", Help: "name of the webhook configuration", validate: ValidName},
		{Name: "webhookLabelSelector", Help: "selector of the configurations, in place of webhookName", validate: validSelector},
		{Name: "webhookType", Help: "the configuration's type", Default: "validating", Choices: []string{"validating", "mutating"}},
		{Name: "action", Help: "what to do", Default: "setFailurePolicy", Choices: []string{"setFailurePolicy"}},
		{Name: "value", Help: "the policy to set", Default: "Fail", Choices: []string{"Fail", "Ignore"}},
	},
	ClusterRules: may(toSet, kube.ValidatingWebhooks, kube.MutatingWebhooks),
	aim: func(in *Input) Fault {
		in.oneOf("webhookName", "webhookLabelSelector")
		t := kube.ValidatingWebhooks
		if in.Text("webhookType") == "mutating" {
			t = kube.MutatingWebhooks
		}
		policy, selector := change.ValueOf(in.Text("value")), in.Text("webhookLabelSelector")
		setPolicies := func(c change.Change) (change.Change, error) {
			for _, hook := range kube.Maps(c.Before.Object, "webhooks") {
				c = c.With(change.Keys("webhooks").Then(change.Step{Named: kube.Text(hook, "name")}).Keys("failurePolicy"), policy)
			}
			return c, nil
		}
		f := editing(t.Named("", in.Text("webhookName")), setPolicies)
		if selector == "" {
			return f
		}
		f.Selector = selector
		f.plan = func(ctx context.Context, client *kube.Client, target kube.Ref) (Plan, error) {
			objects, err := client.List(ctx, target, selector)
			if err == nil && len(objects) == 0 {
				err = fmt.Errorf("no %s matches %s", t.Kind, selector)
			}
			var p Plan
			for _, object := range objects {
				c, _ := setPolicies(change.On(change.Set, t, object))
				p.Changes = append(p.Changes, c)
			}
			return p, err
		}
		return f
	},
}
