package fault

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/snapback-chaos/snapback/internal/kube"
)

var networkPartition = &Definition{
	Type: "NetworkPartition", Template: "network-partition", Danger: Medium, Expect: Tolerate,
	Summary: "Creates a NetworkPolicy that denies all traffic of some pods",
	Fields: []Field{
		podSelectorField,
		{Name: "direction", Help: "the traffic to deny", Default: "both", Choices: []string{"ingress", "egress", "both"}},
		{Name: "duration", Help: "how long the partition lasts; recoveryTimeout, if not given"},
	},
	Rules: may(toCreate, kube.NetworkPolicy), Marks: &kube.NetworkPolicy,
	aim: func(in *Input) Fault {
		spec := &networkingv1.NetworkPolicySpec{PodSelector: in.podSelector()}
		if in.Text("direction") != "egress" {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeIngress)
		}
		if in.Text("direction") != "ingress" {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
		prove := func(ctx context.Context, _ *kube.Client, pods []*corev1.Pod) (*Proof, error) {
			if !slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
				return nil, fmt.Errorf("%w that Snapback could show: denied egress is not visible from outside the pod; use direction both", ErrNoEffect)
			}
			return provePartition(ctx, pods)
		}
		f := creating(kube.NetworkPolicy.Named(in.Namespace, "chaos-network-partition"), in.Text(podSelectorField.Name), spec, prove)
		f.Hold = in.Duration("duration", time.Second)
		return f
	},
}

// provePartition finds a selected pod that answers a TCP handshake now. The policy bites once it stops answering.
func provePartition(ctx context.Context, pods []*corev1.Pod) (*Proof, error) {
	const tries = 5
	for _, pod := range pods[:min(tries, len(pods))] {
		if pod.Spec.HostNetwork || pod.Status.PodIP == "" {
			continue
		}
		address := net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(firstTCPPort(pod)))
		if before := knock(ctx, address); before != silent {
			return &Proof{
				Bites:     func(ctx context.Context) (bool, error) { return knock(ctx, address) < before, ctx.Err() },
				Otherwise: "the pods still answer; the network plugin does not enforce NetworkPolicy, or another policy allows the traffic",
			}, nil
		}
	}
	return nil, fmt.Errorf("%w that Snapback could show: it cannot reach the selected pods even now", ErrNoEffect)
}

// firstTCPPort falls back on the discard port: a refusal is an answer too.
func firstTCPPort(pod *corev1.Pod) int {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.Protocol == corev1.ProtocolTCP {
				return int(port.ContainerPort)
			}
		}
	}
	return 9
}

type answer int

const (
	silent answer = iota
	refused
	accepted
)

// knock opens a connection and sends nothing.
func knock(ctx context.Context, address string) answer {
	connection, err := (&net.Dialer{Timeout: 1500 * time.Millisecond}).DialContext(ctx, "tcp", address)
	switch {
	case err == nil:
		_ = connection.Close()
		return accepted
	case errors.Is(err, syscall.ECONNREFUSED):
		return refused
	}
	return silent
}
