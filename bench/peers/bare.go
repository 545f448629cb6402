package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/udfgate/udfgate/client"
)

// compareWithBare sets the Go client's Batch against the body alone, in a process for each core and at
// its best batch size.
func compareWithBare(ctx context.Context) ([]outcome, error) {
	return forModels([]model{purePython, numpy, miniLM}, func(m model, texts []string, file string) ([]outcome, error) {
		var processes []bareModel
		for range runtime.NumCPU() {
			bare, err := startBare(m.function, file)
			if err != nil {
				return nil, err
			}
			defer bare.stop()
			processes = append(processes, bare)
		}
		var peers []contender
		for _, size := range m.batchSizes {
			peers = append(peers, contender{fmt.Sprint("bare, in batches of ", size), func() (total float64, _ error) {
				for _, bare := range processes {
					bare.begin(size)
				}
				for _, bare := range processes {
					rate, _, err := bare.finish()
					if err != nil {
						return 0, err
					}
					total += rate
				}
				return total, nil
			}})
		}
		gateway, err := serveModels(m.function)
		if err != nil {
			return nil, err
		}
		defer gateway.Stop()
		c, err := client.New(gateway.Address)
		if err != nil {
			return nil, err
		}
		defer c.Close()
		var ours contender
		if m.vectorized() {
			ours, err = overBatch(ctx, c, m, processes[0], texts, 50, func(embedding []float64) []float64 { return embedding })
		} else {
			ours, err = overBatch(ctx, c, m, processes[0], texts, 1000, func(x float64) []float64 { return []float64{x} })
		}
		if err != nil {
			return nil, err
		}
		return race(m.name, goal{unit: "rows/s", ratio: 0.9}, []contender{ours}, peers)
	})
}

func overBatch[Out any](ctx context.Context, c *client.Client, m model, bare bareModel, texts []string, rows int, flatten func(Out) []float64) (contender, error) {
	f, err := client.Bind[string, Out](ctx, c, m.function)
	if err != nil {
		return contender{}, err
	}
	results, err := f.Batch(ctx, texts[:checkedRows])
	if err != nil {
		return contender{}, err
	}
	var answers []float64
	for _, result := range results {
		answers = append(answers, flatten(result.Value)...)
	}
	batches := slices.Collect(slices.Chunk(texts, rows))
	var sent atomic.Int64
	return contender{"Go client's Batch", closedLoop(ctx, 2, func(ctx context.Context, _ int) (int, error) {
		return succeeded(f.Batch(ctx, batches[int(sent.Add(1))%len(batches)]))
	})}, bare.check(answers)
}

// succeeded counts results, and takes any row's failure for the whole call's.
func succeeded[Out any](results []client.Result[Out], err error) (int, error) {
	if at := slices.IndexFunc(results, func(result client.Result[Out]) bool { return result.Err != nil }); at >= 0 {
		err = results[at].Err
	}
	return len(results), err
}
