package client

import (
	"context"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/udfgate/udfgate/client/internal/columns"
)

// A Func is a function bound to Go types.
type Func[In, Out any] struct {
	binding *binding
	input   *columns.Input
	read    reader[Out]
	calls   callQueue[In, Out]
}

// A Result is the outcome of one row.
type Result[Out any] struct {
	// Value is the zero value if the row failed.
	Value Out
	// Err is nil or a [*RowError].
	Err error
}

// Batch runs the function over any number of rows, and gives a result for each, in order. If it
// returns an error, that is a [*CallError] and there are no results.
func (f *Func[In, Out]) Batch(ctx context.Context, rows []In) ([]Result[Out], error) {
	spans := f.binding.limits.cut(len(rows), func(s span, bytes int) int { return f.rowsWithin(rows[s.from:s.to], bytes) })
	results := make([]Result[Out], len(rows))
	err := f.binding.run(ctx, len(spans), func(number int) (request, error) {
		s := spans[number]
		return f.prepare(rows[s.from:s.to], results[s.from:s.to])
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (f *Func[In, Out]) bytesOf(row *In) int { return f.input.Bytes(unsafe.Pointer(row)) }

func (f *Func[In, Out]) rowsWithin(rows []In, bytes int) int {
	if len(rows) == 1 {
		return 1
	}
	for i := range rows {
		if bytes -= f.bytesOf(&rows[i]); bytes < 0 {
			return max(1, i)
		}
	}
	return len(rows)
}

// prepare encodes rows as a request whose answer goes to results. A row that cannot be sent gets its
// error at once, and the function sees only the others.
func (f *Func[In, Out]) prepare(rows []In, results []Result[Out]) (request, error) {
	if len(rows) == 1 {
		if bytes := f.bytesOf(&rows[0]); bytes > maxBatchBytes {
			results[0].Err = tooLargeError(bytes)
			return request{}, nil
		}
	}
	sent := selection{count: len(rows)}
	for sent.count > 0 {
		scratch, failed := columns.NewScratch(sent.count), false
		for i := range scratch.Addresses {
			scratch.Addresses[i] = unsafe.Pointer(&rows[sent.at(i)])
		}
		data := f.input.Encode(scratch.Addresses, func(i int, err error) {
			results[sent.at(i)].Err, failed = conversionError("argument", err), true
		})
		scratch.Release()
		if failed {
			sent = withoutErrors(results)
			continue
		}
		arguments := make([]arrow.Array, len(data))
		for i := range data {
			arguments[i] = array.MakeFromData(data[i])
		}
		frame, err := f.binding.encode(array.NewRecordBatch(f.binding.arguments, arguments, int64(sent.count)))
		return request{frame, sent.count, func(a answer) { f.store(a, sent, results) }}, err
	}
	return request{}, nil
}

func (f *Func[In, Out]) store(a answer, sent selection, results []Result[Out]) {
	scratch := columns.NewScratch(sent.count)
	defer scratch.Release()
	outputs := scratch.Addresses
	for row := range outputs {
		outputs[row] = unsafe.Pointer(&results[sent.at(row)].Value)
	}
	a.eachFailure(func(row int, failure *RowError) { results[sent.at(row)].Err, outputs[row] = failure, nil })
	var misfits []*Result[Out]
	f.read(a, outputs, func(row int, err error) {
		if result := &results[sent.at(row)]; result.Err == nil {
			result.Err, misfits = conversionError("result", err), append(misfits, result)
		}
	})
	for _, result := range misfits {
		*result = Result[Out]{Err: result.Err}
	}
}

// A selection is some positions in a slice.
type selection struct {
	count int
	// positions is nil if they are the first count.
	positions []int
}

func (s selection) at(i int) int {
	if s.positions == nil {
		return i
	}
	return s.positions[i]
}

func withoutErrors[Out any](results []Result[Out]) selection {
	var positions []int
	for i := range results {
		if results[i].Err == nil {
			positions = append(positions, i)
		}
	}
	return selection{len(positions), positions}
}
