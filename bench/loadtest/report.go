// Package loadtest is `udfgate bench`. It loads one function across modes, workers and batch sizes,
// recommends settings, and writes the findings as text, JSON and HTML.
package loadtest

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// A Report is all that one sweep found.
type Report struct {
	Function string `json:"function"`
	Kind     string `json:"kind"`
	Sample   string `json:"sample"`
	CPUs     int    `json:"cpus"`
	Repeats  int    `json:"repeats"`
	// RoundSeconds is the length of each repeat.
	RoundSeconds float64 `json:"round_seconds"`
	// Rate is the rows a second that every open loop offered.
	Rate           float64        `json:"rate"`
	ClosedLoop     []Result       `json:"closed_loop"`
	OpenLoop       []Result       `json:"open_loop"`
	Notes          []string       `json:"notes"`
	Recommendation Recommendation `json:"recommendation"`
}

// WriteJSON writes the report for programs.
func (r *Report) WriteJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func (r *Report) note(format string, values ...any) {
	if note := fmt.Sprintf(format, values...); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

// A Pool is how a gateway runs the function.
type Pool struct {
	Mode    string `json:"mode"`
	Workers int    `json:"workers"`
}

func (p Pool) String() string {
	if p.Workers == 0 {
		return p.Mode
	}
	return fmt.Sprintf("%s × %d", p.Mode, p.Workers)
}

// A BatchSize is the most rows in a batch, and in a call of a pandas or arrow function.
type BatchSize int

// DefaultBatching leaves the size to the client and the gateway.
const DefaultBatching BatchSize = 0

func (b BatchSize) String() string {
	if b == DefaultBatching {
		return "default"
	}
	return strconv.Itoa(int(b))
}

// A Setting is one point of the sweep.
type Setting struct {
	Pool
	BatchSize BatchSize `json:"batch_size"`
}

func (s Setting) String() string { return fmt.Sprintf("%s, batch %s", s.Pool, s.BatchSize) }

// A Result sums up the repeats of one setting under one load.
type Result struct {
	Setting
	RowsPerSecond Spread  `json:"rows_per_second"`
	Latency       Latency `json:"latency_ms"`
	Rows          int     `json:"rows"`
	Errors        int     `json:"errors"`
	// These three cover the gateway and its workers. They are zero for a gateway that was already running.
	Cores          float64 `json:"cpu_cores,omitzero"`
	MemoryBytes    uint64  `json:"memory_bytes,omitzero"`
	StartupSeconds float64 `json:"startup_seconds,omitzero"`

	GeneratorCores float64 `json:"generator_cpu_cores"`
	// GeneratorLimit says how the load generator held this result back, if it did.
	GeneratorLimit string `json:"generator_limit,omitzero"`
	// FellBehind is set if an open loop's rate was not kept, so that its latencies grow with its length.
	FellBehind bool `json:"fell_behind,omitzero"`
}

// A Spread is the middle and the ends of some repeats.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

func spreadOf(figures []float64) Spread {
	sorted := slices.Sorted(slices.Values(figures))
	last := len(sorted) - 1
	return Spread{(sorted[last/2] + sorted[(last+1)/2]) / 2, sorted[0], sorted[last]}
}

// Latency is in milliseconds, over the rows of all repeats.
type Latency struct {
	P50  float64 `json:"p50"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99.9"`
}
