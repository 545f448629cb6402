package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/udfgate/udfgate/bench/loadtest"
	"github.com/udfgate/udfgate/internal/gatewaytest"
)

// A flinkJob is bench/sql's, with a model's work done for each row.
type flinkJob struct {
	model
	file       string
	side, mode string
	slots      int
}

// compareFlinkMemory serves MiniLM to four slots. Each side's memory is that of all that its JVM starts.
func compareFlinkMemory(context.Context) ([]outcome, error) {
	return forModels([]model{miniLM}, func(m model, _ []string, file string) ([]outcome, error) {
		var scores []score
		for _, j := range []flinkJob{{m, file, "udfgate", "thread", 4}, {m, file, "pyflink", "process", 4}} {
			_, mebibytes, err := j.run()
			if err != nil {
				return nil, err
			}
			scores = append(scores, score{fmt.Sprintf("%s in %s mode, one job", j.side, j.mode), []float64{mebibytes}})
		}
		return goal{unit: "MiB at the peak", lowerIsBetter: true, ratio: 0.5}.judge("MiniLM for 4 slots", scores[:1], scores[1:]), nil
	})
}

func (j flinkJob) command() (*exec.Cmd, error) {
	root, python := gatewaytest.Root(), peerPython("pyflink")
	jars, _ := filepath.Glob(filepath.Join(python, "../../lib/python*/site-packages/pyflink/opt/flink-python-*.jar"))
	if len(jars) == 0 {
		return nil, fmt.Errorf("%s has no PyFlink; run this through make", python)
	}
	jar, flink := jars[0], filepath.Join(jars[0], "../..")
	importPath := filepath.Dir(flink) + ":" + benchFile("models")
	options := []string{"python.fn-execution.bundle.size=60", fmt.Sprint("python.fn-execution.arrow.batch.size=", j.batchSizes[0])}
	if j.side == "udfgate" {
		jar, python, importPath = filepath.Join(root, "dist/flink-python-udfgate.jar"), peerPython("models"), benchFile("models")
	}
	command := withModels(exec.Command("java", append([]string{
		"--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", flink + "/lib/*:" + jar + ":" + root + "/bench/sql/target/bench.jar",
		"io.udfgate.bench.sql.SqlJob", j.side, "pandas", "1800", fmt.Sprint("parallelism.default=", j.slots),
		"python.execution-mode=" + j.mode, "python.executable=" + python, "python.client.executable=" + python,
		"python.files=" + benchFile("pyflink/sql_bench_functions.py"), "pipeline.object-reuse=true",
	}, options...)...))
	command.Env = append(command.Env, "PYTHONPATH="+importPath, "BODY="+j.function, "ROWS_FILE="+j.file,
		"PATH="+filepath.Dir(gatewaytest.Binary())+":"+os.Getenv("PATH"))
	return command, nil
}

func (j flinkJob) run() (rowsPerSecond, peakMebibytes float64, _ error) {
	command, err := j.command()
	if err != nil {
		return 0, 0, err
	}
	var output, messages bytes.Buffer
	command.Stdout, command.Stderr = &output, &messages
	if err := command.Start(); err != nil {
		return 0, 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for len(ended) == 0 {
		time.Sleep(500 * time.Millisecond)
		peakMebibytes = max(peakMebibytes, mebibytes(workersOf(command.Process.Pid)))
	}
	words := strings.Fields(output.String())
	if err := <-ended; err != nil || len(words) == 0 {
		return 0, 0, fmt.Errorf("the job ended with %s:\n%s%s", command.ProcessState, &output, &messages)
	}
	rowsPerSecond, err = strconv.ParseFloat(words[len(words)-1], 64)
	log.Printf("%s, %s in %s mode: %.0f rows/s, %.0f MiB outside the JVM", j.name, j.side, j.mode, rowsPerSecond, peakMebibytes)
	return rowsPerSecond, peakMebibytes, err
}

// workersOf leaves out the JVM, and the Python that PyFlink plans with, which a cluster would not run.
func workersOf(jvm int) (workers loadtest.Processes) {
	for _, p := range loadtest.Descendants(jvm)[1:] {
		if line, _ := p.Cmdline(); !strings.Contains(line, "pyflink_callback_server") && !strings.Contains(line, "SqlJob") {
			workers = append(workers, p)
		}
	}
	return workers
}
