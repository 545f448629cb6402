package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"

	"github.com/udfgate/udfgate/bench/loadtest"
	"github.com/udfgate/udfgate/internal/gatewaytest"
)

var sweptModels = []model{purePython, numpy, sklearn, miniLM, waiting}

// sweep runs `udfgate bench`.
func sweep(source, function, python string, arguments ...string) (report loadtest.Report, _ error) {
	file, remove, err := writeRows(0, nil)
	if err != nil {
		return report, err
	}
	defer remove()
	command := exec.Command(gatewaytest.Binary(), append([]string{
		"bench", function, "--source", benchFile(source), "--only", function, "--python", python,
		"--duration", roundTime.String(), "--repeats", strconv.Itoa(*rounds), "--json", file,
		// Only peaks are wanted, and a rate that nothing holds leaves one open loop for each gateway.
		"--rate", "1e9",
	}, arguments...)...)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	if err := command.Run(); err != nil {
		return report, err
	}
	content, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(content, &report)
	}
	return report, err
}

func (m model) sweep(python, file string, arguments ...string) (loadtest.Report, error) {
	return sweep("models/udfgate_functions.py", m.function, python, append(arguments, "--input", file, "--args", "x")...)
}

// compareBatching sets default batching against the best fixed size, in the gateway's default pool.
func compareBatching(context.Context) ([]outcome, error) {
	pool := []string{"--mode", "process", "--workers", strconv.Itoa(runtime.NumCPU())}
	judge := func(work string, report loadtest.Report, err error) ([]outcome, error) {
		if err != nil {
			return nil, err
		}
		var scores []score
		for _, result := range report.ClosedLoop {
			rate := result.RowsPerSecond
			scores = append(scores, score{fmt.Sprint("batch size ", result.BatchSize), []float64{rate.Min, rate.Median, rate.Max}})
		}
		return goal{unit: "rows/s", ratio: 0.85}.judge(work, scores[:1], scores[1:]), nil
	}
	outcomes, err := forModels(sweptModels, func(m model, _ []string, file string) ([]outcome, error) {
		arguments := pool
		if m.function == miniLM.function {
			arguments = append(slices.Clip(pool), "--batch-size", "default,1,8,32")
		}
		report, err := m.sweep(peerPython("models"), file, arguments...)
		return judge(m.name, report, err)
	})
	for _, kind := range []string{"scalar", "pandas"} {
		if work := "Identity, " + kind; err == nil && chosen(work) {
			report, sweepErr := sweep("interfaces/functions.py", kind+"_narrow", gatewaytest.Python(), append(pool, "--batch-size", "default,1000,10000,100000")...)
			var more []outcome
			more, err = judge(work, report, sweepErr)
			outcomes = append(outcomes, more...)
		}
	}
	return outcomes, err
}
