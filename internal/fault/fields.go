package fault

import (
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// NamespaceField is the field that every fault has.
var NamespaceField = Field{Name: "namespace", Help: "the target's namespace", Required: true, validate: validation.IsDNS1123Label}

// ValidName lists what keeps text from being any object's name.
func ValidName(name string) []string {
	if name == "" || len(name) > validation.DNS1123SubdomainMaxLength {
		return []string{"must be 1 to 253 characters long"}
	}
	return content.IsPathSegmentName(name)
}

func nameField(of string) Field {
	return Field{Name: "name", Help: "name of the " + of, Required: true, validate: ValidName}
}

var podSelectorField = Field{Name: "labelSelector", Help: "selector of the pods, such as app=web", Required: true, validate: validSelector}

func validSelector(text string) []string {
	if _, err := labels.Parse(text); err != nil {
		return []string{err.Error()}
	}
	return nil
}

// validKey accepts the name of a label or a finalizer, save Snapback's own.
func validKey(key string) []string {
	if strings.HasPrefix(key, kube.Prefix) {
		return []string{"names under " + kube.Prefix + " are Snapback's own"}
	}
	return content.IsLabelKey(key)
}

// objectFields name a target of any kind, followed by a fault's own fields.
func objectFields(own ...Field) []Field {
	return append([]Field{
		{Name: "apiVersion", Help: "the target's API version, such as apps/v1", Required: true},
		{Name: "kind", Help: "the target's kind, such as Deployment", Required: true, validate: func(kind string) []string {
			return validation.IsDNS1035Label(strings.ToLower(kind))
		}},
		nameField("target"),
	}, own...)
}

// object reads the objectFields.
func (in *Input) object() kube.Ref {
	text := in.Text("apiVersion")
	gv, err := schema.ParseGroupVersion(strings.ToLower(text))
	if err != nil || len(validation.IsDNS1035Label(gv.Version)) > 0 || gv.Group != "" && len(validation.IsDNS1123Subdomain(gv.Group)) > 0 {
		in.Report("apiVersion", fmt.Errorf("%.80q is not an API version such as v1 or apps/v1", text))
	}
	return in.named(kube.TypeOf(gv, in.Text("kind")))
}

func (in *Input) named(t kube.Type) kube.Ref { return t.Named(in.Namespace, in.Text("name")) }

// anything stands for every type in a rule.
var anything = kube.Type{Group: rbacv1.APIGroupAll, Resource: rbacv1.ResourceAll}

// may grants verbs, given as "get update", on types.
func may(verbs string, types ...kube.Type) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, t := range types {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{t.Group}, Resources: []string{t.Resource}, Verbs: strings.Fields(verbs)})
	}
	return rules
}

// The rights that each kind of change takes, with its undo.
const (
	toSet    = "get update"
	toDelete = "get update delete create"
	toCreate = "get list create delete"
)

// toRewriteRoles lets Snapback put back a role or a binding that grants more than it holds itself.
var toRewriteRoles = may("bind escalate", kube.Role, kube.ClusterRole)

// Rights of the faults that take a target of any kind.
var (
	setAnything    = append(may(toSet, anything), toRewriteRoles...)
	deleteAnything = append(may(toDelete+" list", anything), toRewriteRoles...)
)
