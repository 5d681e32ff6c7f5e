// Command snapback is the image's one program: the webhook, the injector, the sweeper and the chart's hooks.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	injector "github.com/snapback-chaos/snapback/injector-job"
	"github.com/snapback-chaos/snapback/internal/version"
	"github.com/snapback-chaos/snapback/sweeper"
	"github.com/snapback-chaos/snapback/webhook"
)

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	root := &cobra.Command{
		Use: "snapback", Short: "Chaos testing for Kubernetes operators", Version: version.Version,
		SilenceUsage: true, SilenceErrors: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(webhook.Command(), webhook.ProbeCommand(), injector.Command(), sweeper.Command(), sweeper.UninstallCommand())
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		slog.Error("Failed", "error", err)
		os.Exit(1)
	}
}
