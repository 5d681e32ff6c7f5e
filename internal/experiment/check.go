package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// maxChecks bounds the watches and access reviews that one experiment can cause.
const maxChecks = 32

// Form is a kind of check.
type Form string

// The forms of check.
const (
	Exists    Form = "exists"
	Condition Form = "condition"
	JSONPath  Form = "jsonpath"
	HTTP      Form = "http"
)

// Check is something that must hold before the fault and after recovery.
type Check struct {
	// Resource is the type as written. Spec.Resolve turns it into Ref's type.
	Resource string
	Ref      kube.Ref
	Form     Form
	// Subject is the condition's type, the JSONPath template, or the URL's path and query.
	Subject string
	// Want is the condition's status or the JSONPath's value.
	Want string
	// Port is the Service port of an HTTP check.
	Port string
}

// String leaves out the value that a JSONPath must have, since a check that holds would disclose it.
func (c Check) String() string {
	text := fmt.Sprintf("%s/%s %s", c.Resource, c.ProxyRef().Name, c.Form)
	switch c.Form {
	case Exists:
		return text
	case Condition:
		return fmt.Sprintf("%s=%s=%s", text, c.Subject, c.Want)
	default:
		return fmt.Sprintf("%s=%.200s", text, c.Subject)
	}
}

// ProxyRef is the object under the name that the API server's proxy knows it by.
func (c Check) ProxyRef() kube.Ref {
	if c.Port != "" {
		c.Ref.Name += ":" + c.Port
	}
	return c.Ref
}

func parseChecks(in *fault.Input) []Check {
	var checks []Check
	number := 0
	for line := range strings.Lines(in.Text("checks")) {
		number++
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		check, err := parseCheck(line, cmp.Or(in.Namespace, "default"))
		if len(checks) == maxChecks {
			err = fmt.Errorf("there can be at most %d checks", maxChecks)
		}
		if err != nil {
			in.Report("checks", fmt.Errorf("line %d, %.120q: %w", number, line, err))
			return nil
		}
		checks = append(checks, check)
	}
	return checks
}

var (
	checkLine    = regexp.MustCompile(`^(?:(?:-n|--namespace)(?:\s+|=)(\S+)\s+)?([A-Za-z0-9.-]+)/(\S+)\s+([A-Za-z]+)(?:=(.*))?$`)
	jsonPathTest = regexp.MustCompile(`^['"]?(\{.+?})['"]?=(.*)$`)
	servicePort  = regexp.MustCompile(`^([a-z0-9-]+):([a-z0-9-]+)$`)
	conditionIs  = regexp.MustCompile(`^([^\s=]{1,316})(?:=([A-Za-z]{1,32}))?$`)
)

// parseCheck reads one line. An object with no -n is in the given namespace.
func parseCheck(line, namespace string) (Check, error) {
	m := checkLine.FindStringSubmatch(line)
	if m == nil {
		return Check{}, errors.New("write [-n NAMESPACE] RESOURCE/NAME, then exists, condition=TYPE[=STATUS], jsonpath={PATH}=VALUE or http=/PATH")
	}
	c := Check{Resource: m[2], Ref: kube.Ref{Namespace: cmp.Or(m[1], namespace), Name: m[3]}, Form: Form(strings.ToLower(m[4]))}
	if err := validObject(c.Ref.Namespace, c.Ref.Name); err != nil {
		return Check{}, err
	}
	return c, c.readTest(m[5])
}

func (c *Check) readTest(argument string) error {
	switch c.Form {
	case Exists:
		if argument != "" {
			return errors.New("exists takes no value")
		}
	case Condition:
		m := conditionIs.FindStringSubmatch(argument)
		if m == nil {
			return errors.New("write condition=TYPE or condition=TYPE=STATUS")
		}
		c.Subject, c.Want = m[1], cmp.Or(m[2], "True")
	case JSONPath:
		m := jsonPathTest.FindStringSubmatch(argument)
		if m == nil {
			return errors.New("write jsonpath={.some.field}=VALUE")
		}
		c.Subject, c.Want = m[1], strings.Trim(m[2], `'"`)
		return validJSONPath(c.Subject)
	case HTTP:
		return c.readHTTP(argument)
	default:
		return fmt.Errorf("%.40q is not one of exists, condition, jsonpath and http", c.Form)
	}
	return nil
}

// validJSONPath allows one expression, as kubectl wait does. Recursive descent is refused: repeated, its cost grows
// as a power of the object's size.
func validJSONPath(template string) error {
	if len(template) > 512 || strings.Contains(template, "..") {
		return errors.New("the JSONPath must be at most 512 bytes long, with no '..'")
	}
	parsed, err := jsonpath.Parse("check", template)
	if err != nil {
		return fmt.Errorf("the JSONPath is not valid: %w", err)
	}
	if len(parsed.Root.Nodes) != 1 {
		return errors.New("the JSONPath must be a single {expression}")
	}
	return nil
}

// readHTTP keeps the request inside the Service's proxy path: it is made with the injector's rights.
func (c *Check) readHTTP(target string) error {
	m := servicePort.FindStringSubmatch(c.Ref.Name)
	if resource := strings.ToLower(c.Resource); m == nil || resource != "service" && resource != "services" && resource != "svc" {
		return errors.New("an http check is written service/NAME:PORT http=/PATH")
	}
	c.Ref.Name, c.Port, c.Subject = m[1], m[2], target
	parsed, err := url.ParseRequestURI(target)
	if err != nil || !strings.HasPrefix(target, "/") || strings.ContainsAny(target, "# ") {
		return errors.New("the path must start with / and be a valid URL path")
	}
	for segment := range strings.SplitSeq(parsed.Path, "/") {
		if segment == "." || segment == ".." || strings.ContainsAny(segment, `%\`) {
			return errors.New(`the path may hold no dot segment, backslash or double encoding`)
		}
	}
	return nil
}
