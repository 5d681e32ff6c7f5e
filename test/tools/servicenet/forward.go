package main

import (
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const dialTimeout = 5 * time.Second

// forwarders holds a listener for each Service address that has a ready endpoint. One that has none
// refuses connections, as it does under kube-proxy.
type forwarders map[string]*forwarder

type forwarder struct {
	listener net.Listener
	backends atomic.Pointer[[]string]
}

// follow opens and closes listeners to match the table. Established connections stay up.
func (open forwarders) follow(table routes) {
	for address, f := range open {
		if _, wanted := table[address]; !wanted {
			_ = f.listener.Close()
			delete(open, address)
		}
	}
	for address, backends := range table {
		if f, found := open[address]; found {
			f.backends.Store(&backends)
			continue
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			slog.Error("Cannot listen for a Service", "address", address, "error", err)
			continue
		}
		f := &forwarder{listener: listener}
		f.backends.Store(&backends)
		open[address] = f
		go f.accept()
	}
}

func (f *forwarder) accept() {
	for {
		client, err := f.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			backends := *f.backends.Load()
			go relay(client, backends[rand.IntN(len(backends))])
		}
	}
}

func relay(client net.Conn, backend string) {
	defer func() { _ = client.Close() }()
	server, err := net.DialTimeout("tcp", backend, dialTimeout)
	if err != nil {
		slog.Warn("Cannot reach an endpoint", "service", client.LocalAddr(), "error", err)
		return
	}
	defer func() { _ = server.Close() }()
	var directions sync.WaitGroup
	directions.Go(func() { pipe(server, client) })
	directions.Go(func() { pipe(client, server) })
	directions.Wait()
}

func pipe(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.(*net.TCPConn).CloseWrite()
}
