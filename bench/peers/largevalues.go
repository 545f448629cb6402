package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const largeValueBytes = 1_000_000

// compareLargeValues echoes 1 MB values on a stream for each core, through the same stock Flight client.
// arrow-udf gets the better of one process and a process for each core, and of its two modes.
func compareLargeValues(ctx context.Context) (outcomes []outcome, _ error) {
	gateway, err := startGateway("interfaces/functions.py")
	if err != nil {
		return nil, err
	}
	defer gateway.Stop()
	var peers []string
	for range runtime.NumCPU() {
		address, stop, err := startPeer(exec.Command(peerPython("arrowudf"), benchFile("arrowudf/identity_server.py")))
		if err != nil {
			return nil, err
		}
		defer stop()
		peers = append(peers, address)
	}
	var s servers
	var errs [3]error
	s.ours, errs[0] = newFlightClient(slices.Repeat([]string{gateway.Address}, len(peers))...)
	s.single, errs[1] = newFlightClient(slices.Repeat(peers[:1], len(peers))...)
	s.perCore, errs[2] = newFlightClient(peers...)
	defer slices.Concat(s.ours, s.single, s.perCore).close()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	for _, c := range []struct {
		work, function string
		dataType       arrow.BinaryDataType
	}{{"1 MB of bytes", "same_bytes", arrow.BinaryTypes.Binary}, {"1 MB of text", "same_text", arrow.BinaryTypes.String}} {
		if !chosen(c.work) {
			continue
		}
		builder := array.NewBinaryBuilder(memory.DefaultAllocator, c.dataType)
		builder.AppendString(strings.Repeat("0123456789", largeValueBytes/10))
		values := array.MakeFromData(builder.NewArray().Data())
		batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "x", Type: c.dataType, Nullable: true}}, nil), []arrow.Array{values}, 1)
		more, err := race(c.work, goal{unit: "MB/s", ratio: 2},
			[]contender{{"same Flight client", echoRate(ctx, s.ours, c.function, batch)}},
			[]contender{
				{"one arrow-udf server", echoRate(ctx, s.single, c.function, batch)},
				{"an arrow-udf server a core", echoRate(ctx, s.perCore, c.function, batch)},
				{"an arrow-udf server a core, batch=True", echoRate(ctx, s.perCore, c.function+"_batch", batch)},
			})
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, more...)
	}
	return outcomes, nil
}

// echoRate gives the batches a second that come back unchanged.
func echoRate(ctx context.Context, c flightClient, function string, batch arrow.RecordBatch) func() (float64, error) {
	count := 50
	return func() (float64, error) {
		var right atomic.Int64
		started := time.Now()
		err := c.exchange(ctx, function, []arrow.RecordBatch{batch}, count, func(_ int, answer arrow.RecordBatch) {
			if array.Equal(answer.Column(0), batch.Column(0)) {
				right.Add(1)
			}
		})
		rate := float64(right.Load()) / time.Since(started).Seconds()
		if err == nil && int(right.Load()) != count*len(c) {
			err = fmt.Errorf("%d of %d values came back unchanged", right.Load(), count*len(c))
		}
		count = max(1, int(rate*roundTime.Seconds())/len(c))
		return rate, err
	}
}
