package main

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

const (
	namespaceKind = "Namespace"
	settingsName  = "settings"
	// fallbackMode starts the values that ValueChanged makes up.
	fallbackMode = "fallback-"
)

// parts lists what a Shop should have, in the order of creation.
func parts(s *shop.Shop) []part {
	return []part{namespace(s), settings(s), credentials(s), role(s), roleBinding(s), service(s), deployment(s)}
}

func metadata(s *shop.Shop, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            name,
		Namespace:       s.Name,
		Labels:          map[string]string{"app": "shop", "tier": "retail", "app.kubernetes.io/managed-by": shop.Manager},
		Annotations:     map[string]string{"sample.snapback.test/shop": s.Name},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(s, shop.GroupVersion.WithKind("Shop"))},
	}
}

func namespace(s *shop.Shop) part {
	want := &corev1.Namespace{ObjectMeta: metadata(s, s.Name)}
	want.Namespace = ""
	return newPart(want, nil)
}

func settings(s *shop.Shop) part {
	mode := cmp.Or(s.Spec.Mode, "normal")
	want := &corev1.ConfigMap{
		ObjectMeta: metadata(s, settingsName),
		Data:       map[string]string{"mode": mode, "currency": "EUR", "greeting": "welcome"},
	}
	if misbehaviour(s) == shop.ValueChanged {
		want.Data["mode"] = fallbackMode + rand.Text()
	}
	return newPart(want, mends[*corev1.ConfigMap]{"data": func(live *corev1.ConfigMap) {
		found := live.Data["mode"]
		live.Data, live.BinaryData = maps.Clone(want.Data), nil
		if found == mode || strings.HasPrefix(found, fallbackMode) {
			live.Data["mode"] = found
		}
	}})
}

// credentials keeps no state: a password carries its own proof that the operator made it.
func credentials(s *shop.Shop) part {
	password := func(nonce string) string {
		return fmt.Sprintf("%s.%.8x", nonce, sha256.Sum256([]byte(nonce+string(s.UID))))
	}
	nonce := "first"
	if misbehaviour(s) == shop.Regenerated {
		nonce = rand.Text()
	}
	want := &corev1.Secret{
		ObjectMeta: metadata(s, "credentials"),
		Data:       map[string][]byte{"username": []byte("shopkeeper"), "password": []byte(password(nonce))},
	}
	return newPart(want, mends[*corev1.Secret]{"data": func(live *corev1.Secret) {
		found := string(live.Data["password"])
		live.Data = overlay(live.Data, want.Data)
		if nonce, _, _ := strings.Cut(found, "."); found == password(nonce) {
			live.Data["password"] = []byte(found)
		}
	}})
}

func role(s *shop.Shop) part {
	want := &rbacv1.Role{
		ObjectMeta: metadata(s, "web"),
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}}},
	}
	return newPart(want, mends[*rbacv1.Role]{"rules": func(live *rbacv1.Role) { live.Rules = want.Rules }})
}

func roleBinding(s *shop.Shop) part {
	want := &rbacv1.RoleBinding{
		ObjectMeta: metadata(s, "web"),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: "web"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "default", Namespace: s.Name}},
	}
	return newPart(want, mends[*rbacv1.RoleBinding]{"subjects": func(live *rbacv1.RoleBinding) { live.Subjects = want.Subjects }})
}

func podLabels() map[string]string { return map[string]string{"app": "web"} }

func service(s *shop.Shop) part {
	want := &corev1.Service{ObjectMeta: metadata(s, "web"), Spec: corev1.ServiceSpec{
		Selector: podLabels(),
		Ports:    []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromInt32(8080)}},
	}}
	return newPart(want, mends[*corev1.Service]{
		"selector": func(live *corev1.Service) { live.Spec.Selector = want.Spec.Selector },
		"ports":    func(live *corev1.Service) { live.Spec.Ports = want.Spec.Ports },
	})
}

func replicas(s *shop.Shop) int32 { return *cmp.Or(s.Spec.Replicas, new(int32(1))) }

func deployment(s *shop.Shop) part {
	web := corev1.Container{Name: "web", Image: "localhost/workload:test", Command: []string{"/workload"}, Args: []string{"serve", ":8080"}}
	if s.Spec.StartSeconds > 0 {
		web.ReadinessProbe = &corev1.Probe{
			InitialDelaySeconds: s.Spec.StartSeconds, PeriodSeconds: 1,
			TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(8080)},
		}
	}
	want := &appsv1.Deployment{ObjectMeta: metadata(s, "web"), Spec: appsv1.DeploymentSpec{
		Replicas: new(replicas(s)),
		Selector: &metav1.LabelSelector{MatchLabels: podLabels()},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: podLabels()},
			// The namespace controller waits out a pod's grace period before it looks again.
			Spec: corev1.PodSpec{Containers: []corev1.Container{web}, TerminationGracePeriodSeconds: new(int64(1))},
		},
	}}
	return newPart(want, mends[*appsv1.Deployment]{
		"replicas": func(live *appsv1.Deployment) { live.Spec.Replicas = want.Spec.Replicas },
		"image":    func(live *appsv1.Deployment) { live.Spec.Template.Spec.Containers[0].Image = web.Image },
		"gracePeriod": func(live *appsv1.Deployment) {
			live.Spec.Template.Spec.TerminationGracePeriodSeconds = want.Spec.Template.Spec.TerminationGracePeriodSeconds
		},
		"command": func(live *appsv1.Deployment) {
			container := &live.Spec.Template.Spec.Containers[0]
			container.Command, container.Args = web.Command, web.Args
		},
	})
}
