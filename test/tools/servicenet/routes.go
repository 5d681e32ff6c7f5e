package main

import (
	"context"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
)

// routes maps a Service's address to those of its ready endpoints.
type routes map[string][]string

func runProxy(kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, o any) { notify(o) }}
	factory := informers.NewSharedInformerFactory(client, 0)
	services := factory.Core().V1().Services().Informer()
	slices := factory.Discovery().V1().EndpointSlices().Informer()
	for _, informer := range []cache.SharedIndexInformer{services, slices} {
		if _, err := informer.AddEventHandler(handler); err != nil {
			return err
		}
	}
	factory.Start(context.Background().Done())

	open := forwarders{}
	for range changed {
		open.follow(currentRoutes(services.GetStore(), slices.GetStore()))
	}
	return nil
}

func currentRoutes(services, slices cache.Store) routes {
	table := routes{}
	for _, item := range slices.List() {
		slice := item.(*discoveryv1.EndpointSlice)
		owner, found, _ := services.GetByKey(slice.Namespace + "/" + slice.Labels[discoveryv1.LabelServiceName])
		if found {
			table.add(owner.(*corev1.Service), slice)
		}
	}
	return table
}

func (r routes) add(service *corev1.Service, slice *discoveryv1.EndpointSlice) {
	if net.ParseIP(service.Spec.ClusterIP) == nil {
		return
	}
	for _, port := range service.Spec.Ports {
		front := hostPort(service.Spec.ClusterIP, port.Port)
		for _, target := range slice.Ports {
			if port.Protocol != corev1.ProtocolTCP || target.Port == nil || ptr.Deref(target.Name, "") != port.Name {
				continue
			}
			for _, endpoint := range slice.Endpoints {
				if ptr.Deref(endpoint.Conditions.Ready, true) {
					r[front] = append(r[front], hostPort(endpoint.Addresses[0], *target.Port))
				}
			}
		}
	}
}

func hostPort(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
