package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/udfgate/udfgate/internal/gatewaytest"
)

func benchFile(name string) string { return filepath.Join(gatewaytest.Root(), "bench", "peers", name) }

// peerPython is the interpreter of the environment that make builds for a peer.
func peerPython(peer string) string {
	return filepath.Join(gatewaytest.Root(), ".cache", "peers", peer, "bin", "python")
}

// startGateway runs udfgate at its defaults.
func startGateway(source string) (*gatewaytest.Gateway, error) {
	gateway, err := gatewaytest.Launch(gatewaytest.Command(benchFile(source)))
	if err != nil {
		return nil, err
	}
	return gateway, gateway.AwaitReady()
}

// startPeer runs a server that prints its address, and that ends when its standard input does.
func startPeer(command *exec.Cmd) (address string, stop func(), err error) {
	command.Stderr = os.Stderr
	lifeline, err := command.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := command.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = lifeline.Close()
		_ = command.Wait()
	}
	if _, err := fmt.Fscanln(stdout, &address); err != nil {
		stop()
		return "", nil, fmt.Errorf("%s did not start: %w", command, err)
	}
	return address, stop, nil
}
