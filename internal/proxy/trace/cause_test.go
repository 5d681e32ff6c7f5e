package trace

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/proxy"
)

var configMaps = kube.ConfigMap.GVR()

func watchOf(namespace, name, selector string) proxy.Request {
	return proxy.Request{Verb: "watch", Resource: configMaps, Namespace: namespace, Name: name, LabelSelector: selector}
}

func sent(verb, name string, code int) proxy.Record {
	return proxy.Record{Verb: verb, Resource: configMaps, Namespace: "shop", Name: name, Code: code}
}

func TestACauseIsGivenOnlyWhereTheRequestsShowIt(t *testing.T) {
	all, forbidden := []proxy.Request{watchOf("", "", "")}, sent("patch", "settings", http.StatusForbidden)
	const idle = "the operator watches configmaps, and sent no write for this one"
	for name, row := range map[string]struct {
		watches []proxy.Request
		log     []proxy.Record
		want    string
	}{
		"no watch":         {want: "the operator has no watch on configmaps"},
		"other watches":    {watches: []proxy.Request{watchOf("other", "", ""), watchOf("shop", "other", "")}, want: "the operator watches configmaps only in other namespaces or by other names"},
		"selector":         {watches: []proxy.Request{watchOf("", "", "app,tier=old")}, want: "the operator's watch on configmaps has a selector on the label tier, which no longer matches the object, so its cache does not hold it"},
		"never selected":   {watches: []proxy.Request{watchOf("", "", "team")}, want: "the operator's watch on configmaps has a selector on the label team, which does not match the object, so its cache does not hold it"},
		"one watch of two": {watches: []proxy.Request{watchOf("", "", "tier=old"), watchOf("shop", "", "app")}, want: idle},
		"forbidden":        {all, []proxy.Record{forbidden, forbidden}, `the operator sent "patch configmaps shop/settings" 2 times and got 403 Forbidden`},
		"retried":          {all, []proxy.Record{forbidden, sent("patch", "settings", http.StatusOK)}, "the operator watches configmaps, and wrote this one once"},
		"truly absent":     {all, []proxy.Record{sent("get", "settings", http.StatusNotFound)}, idle},
		"another's error":  {all, []proxy.Record{sent("patch", "other", http.StatusConflict)}, idle},
	} {
		assert.Equal(t, row.want, Evidence{
			Target: kube.ConfigMap.Named("shop", "settings"), Before: labels.Set{"app": "a", "tier": "old"}, After: labels.Set{"app": "a", "tier": "new"},
			Watches: row.watches, Log: row.log, Describe: proxy.Request.String,
		}.Cause(), name)
	}
}

func TestASummaryIsShortAndKeepsTheFailures(t *testing.T) {
	var log []proxy.Record
	for i := range 100 {
		log = append(log, sent("get", fmt.Sprint(i), http.StatusOK))
	}
	log = append(log, sent("update", "a", http.StatusConflict), sent("update", "a", http.StatusConflict))
	summary := Summarize(log, time.Time{}, proxy.Request.String)
	assert.Len(t, summary, mostListed)
	assert.Equal(t, []experiment.Moment{{Kind: "RequestFailed", Text: "update configmaps shop/a: 409 Conflict, 2 times"}}, AddToTimeline(nil, summary))
}
