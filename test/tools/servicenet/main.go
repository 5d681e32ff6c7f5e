// Command servicenet stands in for `ip` and kube-proxy in the test cluster, which therefore needs
// neither iproute2 nor iptables.
//
//	servicenet addresses CIDR...   bring loopback up, and make every address in each range local
//	servicenet proxy KUBECONFIG    carry TCP from each Service's cluster IP to its ready endpoints
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/vishvananda/netlink"
)

func main() {
	err := errors.New("usage: servicenet addresses CIDR... | proxy KUBECONFIG")
	switch args := os.Args[1:]; {
	case len(args) > 1 && args[0] == "addresses":
		err = addAddresses(args[1:])
	case len(args) == 2 && args[0] == "proxy":
		err = runProxy(args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "servicenet:", err)
		os.Exit(1)
	}
}

func addAddresses(ranges []string) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	for _, cidr := range ranges {
		address, err := netlink.ParseAddr(cidr)
		if err != nil {
			return err
		}
		if err := netlink.AddrAdd(loopback, address); err != nil {
			return fmt.Errorf("add %s: %w", cidr, err)
		}
	}
	return netlink.LinkSetUp(loopback)
}
