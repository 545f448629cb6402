package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"

	"github.com/udfgate/udfgate/client"
	"github.com/udfgate/udfgate/internal/gatewaytest"
)

const (
	batchRows       = 10_000
	distinctBatches = 4
	nullShare       = 0.05
)

// A workload is one function body and its input.
type workload[In int64 | string, Out any] struct {
	name, function string
	target         float64
	random         func(*rand.Rand) In
	bind           func(context.Context, *client.Client, string, ...client.BindOption) (*client.Func[*In, Out], error)
}

func randomInteger(random *rand.Rand) int64 { return random.Int64N(1e9) }

var vocabulary = strings.Fields("stream window event keyed state checkpoint sink source watermark late join café größe the of a")

// randomWords gives from one to most words.
func randomWords(most int) func(*rand.Rand) string {
	return func(random *rand.Rand) string {
		words := make([]string, 1+random.IntN(most))
		for i := range words {
			words[i] = vocabulary[random.IntN(len(vocabulary))]
		}
		return strings.Join(words, " ")
	}
}

func randomEvent(random *rand.Rand) string {
	return fmt.Sprintf(`{"user": {"id": %d, "name": %q}, "amount": %.2f}`, randomInteger(random), randomWords(2)(random), 100*random.Float64())
}

func (w workload[In, Out]) input() (rows [][]*In, batches []arrow.RecordBatch) {
	random := rand.New(rand.NewPCG(1, 2))
	var builder array.Builder = array.NewStringBuilder(memory.DefaultAllocator)
	if _, isInteger := any(*new(In)).(int64); isInteger {
		builder = array.NewInt64Builder(memory.DefaultAllocator)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: builder.Type(), Nullable: true}}, nil)
	for range distinctBatches {
		values := make([]*In, batchRows)
		for i := range values {
			if random.Float64() < nullShare {
				builder.AppendNull()
				continue
			}
			values[i] = new(w.random(random))
			builder.(interface{ Append(In) }).Append(*values[i])
		}
		rows, batches = append(rows, values), append(batches, array.NewRecordBatch(schema, []arrow.Array{builder.NewArray()}, batchRows))
	}
	return rows, batches
}

func (w workload[In, Out]) compare(ctx context.Context, s servers) ([]outcome, error) {
	if !chosen(w.name) {
		return nil, nil
	}
	rows, batches := w.input()
	var agreed []string
	overFlight := func(name string, c flightClient, function string) (contender, error) {
		answers, err := spellAnswers(ctx, c, function, batches)
		if agreed == nil {
			agreed = answers
		}
		if err == nil && !slices.Equal(answers, agreed) {
			err = fmt.Errorf("%s gives other answers for %s", name, w.function)
		}
		return contender{name, rowsPerSecond(func(times int) error {
			counts := make([]int, len(c))
			err := c.exchange(ctx, function, batches, times*len(batches), func(stream int, answer arrow.RecordBatch) { counts[stream] += int(answer.NumRows()) })
			if want := times * len(agreed); err == nil && (slices.Min(counts) != want || slices.Max(counts) != want) {
				err = fmt.Errorf("the streams gave %v rows rather than %d each", counts, want)
			}
			return err
		})}, err
	}
	stock, stockErr := overFlight("same Flight client", s.ours, w.function)
	typed, typedErr := w.overGoClient(ctx, s.typed, rows, agreed)
	bare, stop, bareErr := w.bare(rows)
	defer stop()
	single, singleErr := overFlight("one arrow-udf server", s.single, w.function)
	byRow, byRowErr := overFlight("an arrow-udf server a core", s.perCore, w.function)
	contenders, byBatchErr := []contender{stock, typed, bare, single, byRow}, error(nil)
	// arrow-udf's table functions have no batch mode.
	if _, isTable := any(*new(Out)).([]string); !isTable {
		var byBatch contender
		byBatch, byBatchErr = overFlight("an arrow-udf server a core, batch=True", s.perCore, w.function+"_batch")
		contenders = append(contenders, byBatch)
	}
	if err := cmp.Or(stockErr, typedErr, bareErr, singleErr, byRowErr, byBatchErr); err != nil {
		return nil, err
	}
	const unit = "input rows/s"
	scores, err := measure(w.name, unit, contenders)
	if err != nil {
		return nil, err
	}
	// Only the same client makes a fair race, so the Go client's figure is just logged.
	ours, limit, peers := scores[:1], scores[2], scores[3:]
	return slices.Concat(
		goal{unit: unit, ratio: w.target, limit: limit}.judge(w.name, ours, peers[:1]),
		goal{unit: unit, ratio: targetAgainstBest, limit: limit}.judge(w.name, ours, peers),
	), nil
}

// overGoClient also pays for converting from and to Go values, which the Flight client does not.
func (w workload[In, Out]) overGoClient(ctx context.Context, c *client.Client, rows [][]*In, agreed []string) (contender, error) {
	f, err := w.bind(ctx, c, w.function)
	if err != nil {
		return contender{}, err
	}
	results, err := f.Batch(ctx, slices.Concat(rows...))
	if err == nil && !slices.Equal(spellResults(results), agreed) {
		err = fmt.Errorf("the Go client gives other answers for %s", w.function)
	}
	return contender{"Go client's Batch", rowsPerSecond(func(times int) error {
		var callers errgroup.Group
		// A Batch waits for its answer where a stream sends ahead, so each stream's work takes two callers.
		for caller := range 2 * runtime.NumCPU() {
			callers.Go(func() error {
				for i := caller % 2; i < times*len(rows); i += 2 {
					if _, err := f.Batch(ctx, rows[i%len(rows)]); err != nil {
						return err
					}
				}
				return nil
			})
		}
		return callers.Wait()
	})}, err
}

// bare runs the body over Python lists, in a process for each core.
func (w workload[In, Out]) bare(rows [][]*In) (_ contender, stop func(), err error) {
	var children []child
	for i := 0; i < runtime.NumCPU() && err == nil; i++ {
		var c child
		if c, err = startChild(exec.Command(gatewaytest.Python(), benchFile("arrowudf/bare.py"), w.function)); err == nil {
			children, err = append(children, c), json.NewEncoder(c.input).Encode(rows)
		}
	}
	stop = func() {
		for _, c := range children {
			c.stop()
		}
	}
	return contender{"the body alone", rowsPerSecond(func(times int) error {
		var group errgroup.Group
		for _, c := range children {
			group.Go(func() error {
				fmt.Fprintln(c.input, times)
				_, err := c.answer()
				return err
			})
		}
		return group.Wait()
	})}, stop, err
}

// rowsPerSecond times work, which sends the whole input so many times for each core. It sizes each
// measurement by the one before.
func rowsPerSecond(work func(times int) error) func() (float64, error) {
	times := 2
	return func() (float64, error) {
		started := time.Now()
		err := work(times)
		seconds := time.Since(started).Seconds() / float64(times)
		times = max(1, int(roundTime.Seconds()/seconds))
		return float64(runtime.NumCPU()*distinctBatches*batchRows) / seconds, err
	}
}

// spellAnswers gives each output row as text, with the number of its input row in its batch.
func spellAnswers(ctx context.Context, c flightClient, function string, batches []arrow.RecordBatch) (answers []string, _ error) {
	err := c[:1].exchange(ctx, function, batches, len(batches), func(_ int, answer arrow.RecordBatch) {
		values := answer.Column(int(answer.NumCols()) - 1)
		for i := range values.Len() {
			row := len(answers)
			if answer.NumCols() == 2 {
				row = int(answer.Column(0).(*array.Int32).Value(i))
			}
			answers = append(answers, fmt.Sprint(row%batchRows, " ", values.GetOneForMarshal(i)))
		}
	})
	return answers, err
}

func spellResults[Out any](results []client.Result[Out]) (answers []string) {
	for row, result := range results {
		spell := func(value any) { answers = append(answers, fmt.Sprint(row%batchRows, " ", value)) }
		switch value := reflect.ValueOf(result.Value); {
		case result.Err != nil:
			spell(result.Err)
		case value.Kind() == reflect.Slice:
			for _, element := range value.Seq2() {
				spell(element)
			}
		case value.IsNil():
			spell(nil)
		default:
			spell(value.Elem())
		}
	}
	return answers
}
