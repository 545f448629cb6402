package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"

	"github.com/udfgate/udfgate/bench/loadtest"
	"github.com/udfgate/udfgate/internal/gatewaytest"
)

// A model is a body in models/bodies.py that takes text.
type model struct {
	name, function string
	// batchSizes are tried by hand. A row-wise body has one.
	batchSizes []int
	// flinkRows keeps a Flink job busy for some seconds.
	flinkRows int
}

var (
	purePython = model{"Pure Python", "pure_python", []int{100}, 90_000}
	numpy      = model{"numpy", "numpy", []int{100}, 60_000}
	sklearn    = model{"scikit-learn", "scikit_learn", []int{1000, 100}, 300_000}
	miniLM     = model{"MiniLM", "minilm", []int{8, 1, 32}, 3600}
	waiting    = model{"Waiting 5 ms", "waiting", []int{1}, 2400}
)

func (m model) vectorized() bool { return len(m.batchSizes) > 1 }

// forModels runs a comparison on each model that -only lists, with the texts and a file of them.
func forModels(models []model, compare func(m model, texts []string, file string) ([]outcome, error)) (outcomes []outcome, _ error) {
	random, texts := rand.New(rand.NewPCG(1, 2)), make([]string, 2000)
	for i := range texts {
		texts[i] = randomWords(16)(random)
	}
	file, remove, err := writeRows(len(texts), func(i int) any { return map[string]any{"x": texts[i]} })
	if err != nil {
		return nil, err
	}
	defer remove()
	for _, m := range models {
		if chosen(m.name) {
			more, err := compare(m, texts, file)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", m.name, err)
			}
			outcomes = append(outcomes, more...)
		}
	}
	return outcomes, nil
}

// writeRows makes a temporary JSON Lines file.
func writeRows(count int, row func(int) any) (path string, remove func(), _ error) {
	file, err := os.CreateTemp("", "rows-*.jsonl")
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	for i := range count {
		_ = json.NewEncoder(out).Encode(row(i)) // Flush gives any error.
	}
	return file.Name(), func() { _ = os.Remove(file.Name()) }, out.Flush()
}

// serveModels runs udfgate at its defaults, on the interpreter that has the models' libraries.
func serveModels(functions ...string) (*gatewaytest.Gateway, error) {
	arguments := []string{benchFile("models/udfgate_functions.py"), "--python", peerPython("models")}
	for _, function := range functions {
		arguments = append(arguments, "--only", function)
	}
	gateway, err := gatewaytest.Launch(gatewaytest.Command(arguments...))
	if err != nil {
		return nil, err
	}
	return gateway, gateway.AwaitReady()
}

// withModels lets a command import the bodies, with one native thread for each of its processes.
func withModels(command *exec.Cmd) *exec.Cmd {
	command.Env = append(command.Environ(), "PYTHONPATH="+benchFile("models"), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "TOKENIZERS_PARALLELISM=false",
		// Otherwise glibc gives back and faults in each of numpy's temporaries, which halves a small process's speed.
		"MALLOC_MMAP_THRESHOLD_=33554432", "MALLOC_TRIM_THRESHOLD_=4194304")
	return command
}

// A bareModel is a process that runs a body with no server.
type bareModel struct {
	child
	// answers are to the first rows, flattened.
	answers []float64
}

const checkedRows = 16

func startBare(function, file string) (b bareModel, err error) {
	if b.child, err = startChild(withModels(exec.Command(peerPython("models"), benchFile("models/bare.py"), function, file))); err == nil {
		b.answers, err = b.numbers()
	}
	return b, err
}

func (b bareModel) numbers() (numbers []float64, _ error) {
	word, err := b.answer()
	if err == nil {
		err = json.Unmarshal([]byte(word), &numbers)
	}
	return numbers, err
}

func (b bareModel) begin(batchSize int) {
	fmt.Fprintf(b.input, "[%d, %g]\n", batchSize, roundTime.Seconds())
}

func (b bareModel) finish() (rowsPerSecond, medianMicroseconds float64, _ error) {
	figures, err := b.numbers()
	if err != nil {
		return 0, 0, err
	}
	return figures[0], figures[1], nil
}

// check allows for the rounding that a batch's shape can change.
func (b bareModel) check(answers []float64) error {
	if !slices.EqualFunc(answers, b.answers, func(x, y float64) bool { return math.Abs(x-y) < 1e-5 }) {
		return fmt.Errorf("the answers are %.200s rather than %.200s", fmt.Sprint(answers), fmt.Sprint(b.answers))
	}
	return nil
}

// closedLoop keeps callers busy for a round, and gives their rows a second.
func closedLoop(ctx context.Context, callers int, call func(ctx context.Context, caller int) (rows int, _ error)) func() (float64, error) {
	return func() (float64, error) {
		round, err := loadtest.ClosedLoop(ctx, callers, *roundTime, call)
		return round.RowsPerSecond(), err
	}
}
