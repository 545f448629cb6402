package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/udfgate/udfgate/bench/loadtest"
	"github.com/udfgate/udfgate/internal/arrowwire"
)

// A job sends batches of 1,000 rows of integers on each of its streams.
type job struct{ streams, batches, columns int }

func (j job) String() string {
	return fmt.Sprintf("%d streams × %d batches × %d columns", j.streams, j.batches, j.columns)
}

// measureScaling sets each job against one with a tenth of its rows, streams or columns.
func measureScaling(ctx context.Context) (outcomes []outcome, _ error) {
	for _, c := range []struct {
		work         string
		small, large job
	}{
		{"Ten times the rows", job{2, 4000, 1}, job{2, 40_000, 1}},
		{"Ten times the streams", job{20, 50, 1}, job{200, 50, 1}},
		{"Ten times the columns", job{2, 200, 20}, job{2, 200, 200}},
	} {
		var contenders []contender
		var memories []score
		for i, j := range []job{c.large, c.small} {
			// Each has a gateway of its own, since memory that one has taken stays for a while.
			gateway, err := startGateway("interfaces/functions.py")
			if err != nil {
				return nil, err
			}
			defer gateway.Stop()
			memories = append(memories, score{j.String(), []float64{0}})
			contenders = append(contenders, contender{j.String(), func() (float64, error) {
				milliseconds, err := j.run(ctx, gateway.Address)
				memories[i].figures[0] = max(memories[i].figures[0], mebibytes(loadtest.Descendants(gateway.Pid())))
				return milliseconds, err
			}})
		}
		more, err := race(c.work, goal{unit: "ms", lowerIsBetter: true, ratio: 11}, contenders[:1], contenders[1:])
		if err != nil {
			return nil, err
		}
		if outcomes = append(outcomes, more...); c.large.batches > c.small.batches {
			// The twentieth allows for when the collector last ran.
			outcomes = append(outcomes, goal{unit: "MiB with the workers", lowerIsBetter: true, ratio: 1.05}.judge(c.work, memories[:1], memories[1:])...)
		}
	}
	return outcomes, nil
}

func mebibytes(processes loadtest.Processes) float64 {
	return float64(processes.MemoryBytes()) / (1 << 20)
}

func (j job) run(ctx context.Context, address string) (milliseconds float64, _ error) {
	const rows = 1000
	sample, sampleErr := loadtest.Generate(arrow.NewSchema(slices.Repeat([]arrow.Field{{Type: arrow.PrimitiveTypes.Int64}}, j.columns), nil))
	c, err := newFlightClient(slices.Repeat([]string{address}, j.streams)...)
	defer c.close()
	if err := errors.Join(sampleErr, err); err != nil {
		return 0, err
	}
	var answered atomic.Int64
	started := time.Now()
	err = c.exchange(ctx, "first_of_any", []arrow.RecordBatch{arrowwire.Slice(sample, 0, rows)}, j.batches, func(_ int, answer arrow.RecordBatch) {
		answered.Add(answer.NumRows())
	})
	if want := int64(j.streams * j.batches * rows); err == nil && answered.Load() != want {
		err = fmt.Errorf("%d of %d rows were answered", answered.Load(), want)
	}
	return 1000 * time.Since(started).Seconds(), err
}
