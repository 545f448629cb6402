package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// startGateway stands in for a gateway that would normally be running already.
func startGateway(folder string) (address string, stop func(), err error) {
	logFile, err := os.Create(filepath.Join(folder, "gateway.log"))
	if err != nil {
		return "", nil, err
	}
	defer logFile.Close()
	serve := exec.Command("bin/udfgate", "serve", "examples/demo/udfs.py", "--param", "model="+filepath.Join(folder, "model.joblib"),
		"--python", ".venv/bin/python", "--listen", "127.0.0.1:0", "--exit-on-stdin-close")
	serve.Stderr = logFile
	lifeline, err := serve.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	stdout, err := serve.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	fmt.Printf("\n$ %s\n", serve)
	if err := serve.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = lifeline.Close()
		_ = serve.Wait()
	}
	if _, err := fmt.Fscanf(stdout, "udfgate listening on %s\n", &address); err != nil {
		stop()
		return "", nil, fmt.Errorf("the gateway did not start; see %s", logFile.Name())
	}
	fmt.Printf("udfgate listening on %s, and logging to %s\n", address, logFile.Name())
	return address, stop, nil
}
