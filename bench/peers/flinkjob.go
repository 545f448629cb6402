package main

import (
	"bytes"
	"context"
	"errors"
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

// pyFlink finds the Flink that PyFlink holds, and its jar for Python.
func pyFlink() (home, jar string, _ error) {
	jars, _ := filepath.Glob(filepath.Join(peerPython("pyflink"), "../../lib/python*/site-packages/pyflink/opt/flink-python-*.jar"))
	if len(jars) == 0 {
		return "", "", errors.New("PyFlink is not installed; run this through make")
	}
	return filepath.Join(jars[0], "../.."), jars[0], nil
}

func ourJar() string { return filepath.Join(gatewaytest.Root(), "dist/flink-python-udfgate.jar") }

// flinkCommand runs a class of bench/sql.
func flinkCommand(home, jar, class string, arguments ...string) *exec.Cmd {
	return exec.Command("java", append([]string{
		"--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", home + "/lib/*:" + jar + ":" + gatewaytest.Root() + "/bench/sql/target/bench.jar",
		"io.udfgate.bench.sql." + class,
	}, arguments...)...)
}

func (j flinkJob) command() (*exec.Cmd, error) {
	home, jar, err := pyFlink()
	if err != nil {
		return nil, err
	}
	// PyFlink's thread mode embeds an interpreter that does not know of its virtual environment.
	python, importPath := peerPython("pyflink"), filepath.Dir(home)+":"+benchFile("models")
	if j.side == "udfgate" {
		jar, python, importPath = ourJar(), peerPython("models"), benchFile("models")
	}
	query, rows := "integer", j.flinkRows
	// That mode has no pandas functions either, so there a model gets a row at a time.
	if j.vectorized() && (j.side == "udfgate" || j.mode == "process") {
		query = "pandas"
	} else if j.function == sklearn.function {
		rows /= 20
	}
	command := withModels(flinkCommand(home, jar, "SqlJob", j.side, query, strconv.Itoa(rows), fmt.Sprint("parallelism.default=", j.slots),
		// Bundles must be short enough for the sink to time the second half of the rows.
		fmt.Sprint("python.fn-execution.bundle.size=", rows/60), fmt.Sprint("python.fn-execution.arrow.batch.size=", j.batchSizes[0]),
		"python.execution-mode="+j.mode, "python.executable="+python, "python.client.executable="+python,
		"python.files="+benchFile("pyflink/sql_bench_functions.py"), "pipeline.object-reuse=true"))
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
