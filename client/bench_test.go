package client_test

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/udfgate/udfgate/client"
)

func BenchmarkConcurrentCalls(b *testing.B) {
	for _, function := range []string{"narrow", "model"} {
		for name, callers := range map[string]int{"1": 1, "8": 8, "256": 256} {
			b.Run(function+"/"+name, func(b *testing.B) {
				f := must(client.Bind[int32, int64](b.Context(), connect(b, address), function))
				var made atomic.Int64
				var all sync.WaitGroup
				b.ResetTimer()
				for range callers {
					all.Go(func() {
						for made.Add(1) <= int64(b.N) {
							must(f.Call(b.Context(), 1))
						}
					})
				}
				all.Wait()
			})
		}
	}
}

// benchmarkBatch uses functions that do no work, so that it times the client and the wire.
func benchmarkBatch[T any](function string, rows []T) func(*testing.B) {
	return func(b *testing.B) {
		f := must(client.Bind[T, T](b.Context(), connect(b, address), function, client.ArrowBatchSize(32_000)))
		for b.Loop() {
			must(f.Batch(b.Context(), rows))
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)), "ns/row")
	}
}

func BenchmarkBatch(b *testing.B) {
	b.Run("100 integers", benchmarkBatch("arrow_same", series(100)))
	b.Run("100000 integers", benchmarkBatch("arrow_same", series(100_000)))
	b.Run("100000 pointers", benchmarkBatch("arrow_same", slices.Repeat([]*int64{new(int64(1))}, 100_000)))
	b.Run("100000 strings", benchmarkBatch("arrow_same_text", slices.Repeat([]string{"a short text"}, 100_000)))
	b.Run("100 strings of 1 MB", benchmarkBatch("arrow_same_text", slices.Repeat([]string{strings.Repeat("x", 1e6)}, 100)))
	b.Run("10000 vectors of 384", benchmarkBatch("arrow_same_vector", slices.Repeat([][]float32{make([]float32, 384)}, 10_000)))
}
