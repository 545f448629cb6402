// Command udfgate serves Python UDFs over Arrow Flight, and calls and operates such gateways.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit statuses.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitRowsFailed = 3
)

var (
	errUsage      = errors.New("wrong usage")
	errRowsFailed = errors.New("some rows failed")
)

type misuse struct{ error }

func (misuse) Is(target error) bool { return target == errUsage }
func (m misuse) Unwrap() error      { return m.error }

func usageError(err error) error { return misuse{err} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once, and the workers with it.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx))
}

func run(ctx context.Context) int {
	started := false
	root := &cobra.Command{
		Use:              "udfgate",
		Short:            "Runs Python UDFs for Flink jobs and Go programs",
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { started = true },
	}
	root.AddCommand(newServeCommand(), newCallCommand(), newBenchCommand(), newListCommand(), newStatusCommand(), newReloadCommand(), newVersionCommand())
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errRowsFailed):
		return exitRowsFailed
	case !started || errors.Is(err, errUsage):
		fmt.Fprintf(os.Stderr, "udfgate: %v\nSee `%s --help`.\n", err, command.CommandPath())
		return exitUsage
	}
	fmt.Fprintf(os.Stderr, "udfgate: %v\n", err)
	return exitFailed
}
