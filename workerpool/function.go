package workerpool

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/udfgate/udfgate/internal/arrowwire"
	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
)

// Function is one UDF of a pool.
type Function struct {
	// Signature must not be changed.
	Signature *udfgatev1.Signature
	pool      *Pool
	results   []arrow.Field

	// Guarded by pool.mu.
	waiting        []*Stream     // streams with pending spans, in turn order
	served         time.Duration // worker time used, which decides the function to run next
	queuedRows     int
	runningRows    int
	cost           cost
	parametersRead map[string]bool
}

func newFunction(pool *Pool, signature *udfgatev1.Signature) (*Function, error) {
	schema, err := arrowwire.DecodeSchema(signature.GetSchema())
	if err != nil {
		return nil, fmt.Errorf("the types of %s: %w", signature.GetName(), err)
	}
	return &Function{
		Signature:      signature,
		pool:           pool,
		results:        schema.Fields()[len(signature.GetParameters()):],
		parametersRead: map[string]bool{},
	}, nil
}

// GivesRows reports whether an input row gives any number of output rows, each with a `row` column.
func (f *Function) GivesRows() bool {
	kind := f.Signature.GetKind()
	return kind == udfgatev1.Kind_KIND_TABLE || kind == udfgatev1.Kind_KIND_TABLE_AGGREGATE
}

// Vectorized reports whether one Python call sees many rows.
func (f *Function) Vectorized() bool {
	kind := f.Signature.GetKind()
	return kind == udfgatev1.Kind_KIND_PANDAS || kind == udfgatev1.Kind_KIND_ARROW
}

// OutputSchema is the schema of Part.Output for a stream with these options.
func (f *Function) OutputSchema(options *udfgatev1.CallOptions) *arrow.Schema {
	fields := slices.Clone(f.results)
	// A failed row is NULL whatever the function declared.
	fields[len(fields)-1].Nullable = true
	if options.GetCarryAccumulator() {
		fields = append(fields, arrow.Field{Name: "accumulator", Type: arrow.BinaryTypes.Binary, Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

// ParametersRead lists the job parameters that the function has asked for.
func (f *Function) ParametersRead() []string {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	return slices.Sorted(maps.Keys(f.parametersRead))
}

// QueuedRows is how many rows wait for a worker.
func (f *Function) QueuedRows() int {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	return f.queuedRows
}

// A function may take its keys from its rows.
const maxParametersRead = 1000

// noteParameterRead needs pool.mu.
func (f *Function) noteParameterRead(key string) {
	if len(f.parametersRead) < maxParametersRead {
		f.parametersRead[key] = true
	}
}

// cost is what a function's rows have lately taken. The sums decay with each slice, so large and
// recent slices count most.
type cost struct{ rows, nanoseconds, outputBytes float64 }

// Left in, a request's fixed cost would make one-row calls look like expensive rows.
const requestOverhead = 40 * time.Microsecond

func (c *cost) add(rows int, elapsed time.Duration, outputBytes int) {
	c.rows = c.rows/2 + float64(rows)
	c.nanoseconds = c.nanoseconds/2 + float64(max(elapsed-requestOverhead, elapsed/10, 1))
	c.outputBytes = c.outputBytes/2 + float64(max(outputBytes, 1))
}

func (c cost) known() bool { return c.rows > 0 }

func (c cost) timeFor(rows int) time.Duration {
	return time.Duration(c.nanoseconds / max(c.rows, 1) * float64(rows))
}

func (c cost) rowsTaking(duration time.Duration) int {
	return max(1, int(c.rows*float64(duration)/c.nanoseconds))
}

func (c cost) rowsGiving(bytes int) int { return max(1, int(c.rows*float64(bytes)/c.outputBytes)) }
