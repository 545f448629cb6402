package main

import (
	"fmt"
	"io"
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

// A child is a process that ends when its standard input does.
type child struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  io.Reader
}

func startChild(command *exec.Cmd) (c child, err error) {
	c.command, command.Stderr = command, os.Stderr
	if c.input, err = command.StdinPipe(); err != nil {
		return c, err
	}
	if c.output, err = command.StdoutPipe(); err != nil {
		return c, err
	}
	return c, command.Start()
}

// answer reads a line of one word.
func (c child) answer() (word string, _ error) {
	if _, err := fmt.Fscanln(c.output, &word); err != nil {
		return "", fmt.Errorf("%s gave no answer: %w", c.command, err)
	}
	return word, nil
}

func (c child) stop() {
	_ = c.input.Close()
	_ = c.command.Wait()
}

// startPeer runs a server that prints its address.
func startPeer(command *exec.Cmd) (address string, stop func(), _ error) {
	server, err := startChild(command)
	if err == nil {
		address, err = server.answer()
	}
	return address, server.stop, err
}
