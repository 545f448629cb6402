package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/udfgate/udfgate/bench/loadtest"
	"github.com/udfgate/udfgate/internal/gatewaytest"
)

// surveyModes runs `udfgate bench` on each model beside PyFlink's two modes. It draws docs/plots, and prints
// the Markdown that shows them.
func surveyModes(context.Context) ([]outcome, error) {
	return forModels(sweptModels, func(m model, _ []string, file string) ([]outcome, error) {
		ours, err := m.inOurModes(file)
		if err != nil {
			return nil, err
		}
		theirs, err := m.inPyFlinksModes(file)
		if err != nil {
			return nil, err
		}
		name := "plots/" + m.function + ".svg"
		image, err := os.Create(filepath.Join(gatewaytest.Root(), "docs", name))
		if err != nil {
			return nil, err
		}
		fmt.Printf("![%s: rows a second in each mode](%s)\n\n", m.name, name)
		plot := loadtest.Plot{Title: m.name + ": rows a second", Rows: append(ours, theirs...)}
		return nil, errors.Join(plot.WriteSVG(image), image.Close())
	})
}

func (m model) inOurModes(file string) (rows []loadtest.PlotRow, _ error) {
	workers := strconv.Itoa(runtime.NumCPU())
	if m.function == waiting.function {
		workers += ",16"
	}
	for _, interpreter := range []struct{ label, python string }{{"standard", peerPython("models")}, {"free-threaded", peerPython("free-threaded")}} {
		report, err := m.sweep(interpreter.python, file, "--batch-size", "default", "--workers", workers)
		if err != nil {
			return nil, err
		}
		for _, result := range report.ClosedLoop {
			row := result.ThroughputRow()
			row.Label, row.Group = interpreter.label+", "+result.Pool.String(), interpreter.label
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (m model) inPyFlinksModes(file string) (rows []loadtest.PlotRow, _ error) {
	for _, mode := range []string{"process", "thread"} {
		rate, mebibytes, err := flinkJob{m, file, "pyflink", mode, runtime.NumCPU()}.run()
		if err != nil {
			return nil, err
		}
		result := loadtest.Result{RowsPerSecond: loadtest.Spread{Median: rate, Min: rate, Max: rate}}
		// In thread mode, Python's memory cannot be told from the JVM's.
		if mode == "process" {
			result.MemoryBytes = uint64(mebibytes * (1 << 20))
		}
		row := result.ThroughputRow()
		row.Label, row.Group = fmt.Sprintf("PyFlink, %s × %d", mode, runtime.NumCPU()), "PyFlink"
		rows = append(rows, row)
	}
	return rows, nil
}
