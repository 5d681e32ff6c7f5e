package main

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/snapback-chaos/snapback/test/sampleoperator/site"
)

const (
	workerLabel       = "explore.snapback.test/worker-of"
	restartAnnotation = "explore.snapback.test/message"
	// cachePatience is how long TrustsCache waits for its cache.
	cachePatience = 1500 * time.Millisecond
)

func (p pass) child(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: p.site.Namespace, Name: p.site.Name + "-" + suffix,
		Labels:          map[string]string{site.InstanceLabel: p.site.Labels[site.InstanceLabel]},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.site, site.GroupVersion.WithKind("Site"))},
	}
}

// missing reports whether the object does not exist.
func (p pass) missing(ctx context.Context, object client.Object) (bool, error) {
	err := p.Get(ctx, client.ObjectKeyFromObject(object), object)
	return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
}

func (p pass) ensure(ctx context.Context, object client.Object) error {
	if missing, err := p.missing(ctx, object); !missing {
		return err
	}
	return p.Create(ctx, object)
}

func (p pass) password(ctx context.Context) error {
	generate := func() *corev1.Secret {
		return &corev1.Secret{ObjectMeta: p.child("password"), StringData: map[string]string{"password": cryptorand.Text()}}
	}
	if missing, err := p.missing(ctx, generate()); !missing {
		return err
	}
	err := p.Create(ctx, generate())
	if err != nil && p.has(site.RegeneratesPassword) {
		err = p.Update(ctx, generate())
	}
	return err
}

// config has the namespace and the Site's UID in a key and in values, as real operators' objects do.
func (p pass) config(ctx context.Context) error {
	config := &corev1.ConfigMap{ObjectMeta: p.child("config")}
	_, err := controllerutil.CreateOrUpdate(ctx, p.Client, config, func() error {
		p.restartDue = p.restartDue || config.Data["message"] != p.site.Spec.Message
		config.Data = map[string]string{"message": p.site.Spec.Message, p.site.Namespace + ".host": "web." + p.site.Namespace, "owner-" + string(p.site.UID): "true"}
		if p.has(site.Unsteady) && p.number%2 == 0 {
			config.Data["extra"] = "true"
		}
		return nil
	})
	return err
}

func (p pass) server(ctx context.Context) error {
	var server client.Object = &corev1.ConfigMap{ObjectMeta: p.child("server")}
	restarted := server.(metav1.Object)
	if p.site.Spec.Image != "" {
		d := &appsv1.Deployment{ObjectMeta: p.child("server")}
		d.Spec.Template.Labels = map[string]string{"site": p.site.Name}
		d.Spec.Selector = &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}
		d.Spec.Template.Spec = corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(1)), Containers: []corev1.Container{{Name: "server", Image: p.site.Spec.Image}}}
		server, restarted = d, &d.Spec.Template
	}
	_, err := controllerutil.CreateOrUpdate(ctx, p.Client, server, func() error {
		if p.restartDue || server.GetUID() == "" || !p.has(site.RestartInMemory) {
			restarted.SetAnnotations(map[string]string{restartAnnotation: p.site.Spec.Message})
		}
		return nil
	})
	p.restartDue = p.restartDue && err != nil
	return err
}

func (p pass) worker(ctx context.Context) error {
	count := func(from client.Reader) (int, error) {
		var workers corev1.ServiceAccountList
		err := from.List(ctx, &workers, client.InNamespace(p.site.Namespace), client.MatchingLabels{workerLabel: string(p.site.UID)})
		return len(workers.Items), err
	}
	create := func() error {
		worker := &corev1.ServiceAccount{ObjectMeta: p.child("worker-")}
		worker.GenerateName, worker.Name, worker.Labels[workerLabel] = worker.Name, "", string(p.site.UID)
		return p.Create(ctx, worker)
	}
	if n, err := count(p.Client); n > 0 || err != nil || p.has(site.IgnoresError) && p.done {
		return err
	}
	err := create()
	if p.has(site.IgnoresError) && !apierrors.IsServiceUnavailable(err) {
		p.done, err = true, nil
	}
	if err == nil && p.has(site.TrustsCache) && wait.PollUntilContextTimeout(ctx, cachePatience/30, cachePatience, true, func(context.Context) (bool, error) {
		n, err := count(p.cache)
		return n > 0, err
	}) != nil {
		return create()
	}
	return err
}

func roleOf(s *site.Site) *rbacv1.ClusterRole {
	role := &rbacv1.ClusterRole{
		Name: "site-" + s.Namespace + "-" + s.Name, Labels: map[string]string{site.InstanceLabel: s.Labels[site.InstanceLabel]},
	}
	if s.Spec.Bug == site.SharesRole {
		role.Name = "site-" + s.Labels[site.InstanceLabel]
	}
	return role
}

func (p pass) role(ctx context.Context) error {
	err := p.ensure(ctx, roleOf(p.site))
	p.timedOut = p.timedOut || apierrors.IsTimeout(err)
	return err
}

func (p pass) warmUp(ctx context.Context) error {
	if !p.has(site.WarmsUp) || p.warm || p.number > 3 {
		return nil
	}
	p.warm = true
	probe := &corev1.ConfigMap{ObjectMeta: p.child("warm-up")}
	return errors.Join(p.Create(ctx, probe), p.Delete(ctx, probe))
}

func (p pass) late(ctx context.Context) error {
	if !p.has(site.Late) || time.Since(p.firstSeen) < site.LateBy {
		return nil
	}
	return p.ensure(ctx, &corev1.ConfigMap{ObjectMeta: p.child("late")})
}
