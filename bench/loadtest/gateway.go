package loadtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/udfgate/udfgate/client"
	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
)

// A Gateway is one under load.
type Gateway struct {
	Client *client.Client
	// Stop closes the client, and ends the gateway if Start started it.
	Stop func()

	// pid is zero unless Start started it.
	pid     int
	startup time.Duration
	// poolMemory, which describe sets, is what the gateway allows the function's workers together.
	poolMemory uint64
}

// Start runs `udfgate serve` as a process of its own, so that its CPU and memory can be told from the
// load generator's. It listens on loopback TCP, as a sidecar does, with a token that nobody else has.
// A pool of zero workers has the gateway's default number.
func Start(ctx context.Context, executable string, arguments []string, pool Pool, options ...client.Option) (*Gateway, error) {
	fixed := []string{"serve", "--listen=127.0.0.1:0", "--exit-on-stdin-close", "--log-level=error", "--mode=" + pool.Mode}
	if pool.Workers > 0 {
		fixed = append(fixed, fmt.Sprint("--workers=", pool.Workers))
	}
	token := rand.Text()
	command := exec.CommandContext(ctx, executable, append(fixed, arguments...)...)
	command.Env, command.Stderr = append(os.Environ(), "UDFGATE_TOKEN="+token), os.Stderr
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	command.Cancel = input.Close
	started := time.Now()
	if err := command.Start(); err != nil {
		return nil, err
	}
	stop := func() { _ = input.Close(); _ = command.Wait() }
	var address string
	if _, err := fmt.Fscanf(output, "udfgate listening on %s\n", &address); err != nil {
		stop()
		return nil, errors.New("the gateway did not start")
	}
	startup := time.Since(started)
	c, err := client.New(address, append(options, client.WithToken(token))...)
	if err != nil {
		stop()
		return nil, err
	}
	return &Gateway{Client: c, Stop: func() { _ = c.Close(); stop() }, pid: command.Process.Pid, startup: startup}, nil
}

func (g *Gateway) processes() Processes {
	if g.pid == 0 {
		return nil
	}
	return Descendants(g.pid)
}

// describe asks how the gateway runs a function.
func (g *Gateway) describe(ctx context.Context, function string) (pool Pool, _ *udfgatev1.FunctionStatus, _ error) {
	status, err := g.Client.Status(ctx)
	if err != nil {
		return pool, nil, err
	}
	at := slices.IndexFunc(status.GetFunctions(), func(f *udfgatev1.FunctionStatus) bool { return f.GetName() == function })
	if at < 0 {
		return pool, nil, fmt.Errorf("the gateway no longer serves %s", function)
	}
	for _, p := range status.GetPools() {
		if p.GetName() == status.GetFunctions()[at].GetPool() {
			pool.Mode, g.poolMemory = p.GetMode(), p.GetMemoryLimitBytes()*uint64(len(p.GetWorkers()))
			for _, worker := range p.GetWorkers() {
				pool.Workers += int(worker.GetThreads())
			}
		}
	}
	return pool, status.GetFunctions()[at], nil
}
