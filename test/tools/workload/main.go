// Command workload is the only program in the test cluster's stand-in image. With no arguments it
// idles, which also makes the image the pod sandbox.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

const usage = `usage: workload [STEP]...
Steps run in order; with none, pause.
  pause            wait for SIGTERM
  serve ADDRESS    answer HTTP until SIGTERM: /status/CODE with that code, /redirect?to=URL with
                   a redirect, /file/PATH with that file, and anything else with 200
  write PATH TEXT  write a file
  print PATH       print a file
  sleep DURATION   wait
  kill ID          SIGKILL the processes of the container with this ID; needs hostPID
  exit CODE        exit`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"pause"}
	}
	for len(args) > 0 {
		used, err := step(ctx, args)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		args = args[used:]
	}
}

// step runs the first step in args, and returns how many arguments it took.
func step(ctx context.Context, args []string) (int, error) {
	switch name, operands := args[0], len(args)-1; {
	case name == "pause":
		<-ctx.Done()
		return 1, nil
	case name == "serve" && operands >= 1:
		return 2, serve(ctx, args[1])
	case name == "write" && operands >= 2:
		return 3, os.WriteFile(args[1], []byte(args[2]), 0o644)
	case name == "print" && operands >= 1:
		text, err := os.ReadFile(args[1])
		fmt.Print(string(text))
		return 2, err
	case name == "sleep" && operands >= 1:
		duration, err := time.ParseDuration(args[1])
		select {
		case <-ctx.Done():
		case <-time.After(duration):
		}
		return 2, err
	case name == "kill" && operands >= 1:
		return 2, kill(args[1])
	case name == "exit" && operands >= 1:
		code, err := strconv.Atoi(args[1])
		if err == nil {
			os.Exit(code)
		}
		return 2, err
	}
	return 0, errors.New(usage)
}

func serve(ctx context.Context, address string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.Handle("/file/", http.StripPrefix("/file", http.FileServer(http.Dir("/"))))
	mux.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	})
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, err := strconv.Atoi(r.PathValue("code"))
		if err != nil {
			code = http.StatusBadRequest
		}
		w.WriteHeader(code)
	})
	server := &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
