package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/udfgate/udfgate/client"
	"github.com/udfgate/udfgate/internal/gatewaytest"
)

// measureStrain sets the gateway under failing rows, repeated rows and overload against itself at ease.
func measureStrain(ctx context.Context) ([]outcome, error) {
	gateway, err := gatewaytest.Launch(gatewaytest.Command("--config", benchFile("strain/udfgate.yaml")))
	if err != nil {
		return nil, err
	}
	defer gateway.Stop()
	if err := gateway.AwaitReady(); err != nil {
		return nil, err
	}
	ctx = metadata.AppendToOutgoingContext(ctx, "udfgate-errors", "rows")
	var outcomes []outcome
	for _, measure := range []func(context.Context, *gatewaytest.Gateway) ([]outcome, error){measureFailures, measureCache, measureOverload} {
		more, err := measure(ctx, gateway)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, more...)
	}
	return outcomes, nil
}

// eventBatches has so many rows in each batch that are not JSON.
func eventBatches(badRows int) (batches []arrow.RecordBatch) {
	random := rand.New(rand.NewPCG(1, 2))
	for range distinctBatches {
		events := make([]string, batchRows)
		for i := range events {
			events[i] = randomEvent(random)
		}
		for _, i := range random.Perm(batchRows)[:badRows] {
			events[i] = events[i][:20]
		}
		builder := array.NewStringBuilder(memory.DefaultAllocator)
		builder.AppendValues(events, nil)
		schema := arrow.NewSchema([]arrow.Field{{Name: "event", Type: builder.Type()}}, nil)
		batches = append(batches, array.NewRecordBatch(schema, []arrow.Array{builder.NewArray()}, batchRows))
	}
	return batches
}

func measureFailures(ctx context.Context, gateway *gatewaytest.Gateway) ([]outcome, error) {
	c, err := newFlightClient(slices.Repeat([]string{gateway.Address}, runtime.NumCPU())...)
	if err != nil {
		return nil, err
	}
	defer c.close()
	with := func(name string, badRows int) []contender {
		batches := eventBatches(badRows)
		return []contender{{name, rowsPerSecond(func(times int) error {
			var failed atomic.Int64
			err := c.exchange(ctx, "user_id", batches, times*len(batches), func(_ int, answer arrow.RecordBatch) {
				failed.Add(answer.NumRows() - int64(answer.Column(1).NullN()))
			})
			if want := int64(len(c) * times * len(batches) * badRows); err == nil && failed.Load() != want {
				err = fmt.Errorf("%d rows failed rather than %d", failed.Load(), want)
			}
			return err
		})}}
	}
	return race("JSON parsing", goal{unit: "rows/s", ratio: 0.7}, with("1% of rows raise", batchRows/100), with("udfgate with no failure", 0))
}

func measureCache(ctx context.Context, gateway *gatewaytest.Gateway) ([]outcome, error) {
	c, err := client.New(gateway.Address)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	const rows, hotKeys = 1000, 900
	fresh := 0
	with := func(name, function string) []contender {
		return []contender{{name, func() (float64, error) {
			f, err := client.Bind[string, int](ctx, c, function)
			if err != nil {
				return 0, err
			}
			done, started := 0, time.Now()
			for ; time.Since(started) < *roundTime; done += rows {
				// No key repeats within a batch, so every hit is the cache's.
				keys := make([]string, rows)
				for i, key := range rand.Perm(rows) {
					if keys[i] = fmt.Sprint("hot ", key); key >= hotKeys {
						fresh++
						keys[i] = fmt.Sprint("fresh ", fresh)
					}
				}
				results, err := f.Batch(ctx, keys)
				if err != nil || !slices.EqualFunc(results, keys, func(r client.Result[int], key string) bool { return r.Value == len(key) }) {
					return 0, errors.Join(err, errors.New("wrong answers"))
				}
			}
			return float64(done) / time.Since(started).Seconds(), nil
		}}}
	}
	return race("1 ms a row", goal{unit: "rows/s", ratio: 8}, with("cached at 90% hits", "cached"), with("udfgate with no cache", "uncached"))
}

// measureOverload has each stream, on a connection of its own, send as fast as it is let.
func measureOverload(ctx context.Context, gateway *gatewaytest.Gateway) ([]outcome, error) {
	const floodStreams, budgetMiB = 200, 256
	batches := eventBatches(0)
	with := func(name string, streams int) []contender {
		return []contender{{name, func() (float64, error) {
			c, err := newFlightClient(slices.Repeat([]string{gateway.Address}, streams)...)
			if err != nil {
				return 0, err
			}
			defer c.close()
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			var answered atomic.Int64
			ended := make(chan error, 1)
			go func() {
				ended <- c.exchange(ctx, "user_id", batches, math.MaxInt, func(_ int, answer arrow.RecordBatch) { answered.Add(answer.NumRows()) })
			}()
			// The first stretch fills every queue and window, and the second is measured.
			var before int64
			var started time.Time
			for _, stretch := range []time.Duration{2 * *roundTime, 4 * *roundTime} {
				before, started = answered.Load(), time.Now()
				select {
				case err := <-ended:
					return 0, fmt.Errorf("a stream ended: %w", err)
				case <-time.After(stretch):
				}
			}
			rate := float64(answered.Load()-before) / time.Since(started).Seconds()
			cancel()
			if err := <-ended; status.Code(err) != codes.Canceled && !errors.Is(err, context.Canceled) {
				return 0, fmt.Errorf("a stream ended: %w", err)
			}
			return rate, nil
		}}}
	}
	outcomes, err := race("JSON parsing", goal{unit: "rows/s", ratio: 0.9},
		with("200 streams flooding", floodStreams), with("udfgate with a stream a core", runtime.NumCPU()))
	if err != nil {
		return nil, err
	}
	process, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", gateway.Pid()))
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(process)
	if peak == nil {
		log.Print("this system does not tell a process's peak memory")
		return outcomes, nil
	}
	kibibytes, err := strconv.ParseFloat(string(peak[1]), 64)
	return append(outcomes, outcome{
		work: "The gateway's memory", goal: goal{unit: "MiB at the peak", lowerIsBetter: true, ratio: 1},
		ours: score{"200 streams flooding", []float64{kibibytes / 1024}}, peer: score{"the budget", []float64{budgetMiB}},
	}), err
}
