package filecall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/udfgate/udfgate/client"
	"github.com/udfgate/udfgate/internal/arrowrows"
	"github.com/udfgate/udfgate/internal/arrowwire"
	"github.com/udfgate/udfgate/internal/rowfile"
	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
)

// Whole groups are sent once they add up to this much.
const groupBatchBytes = 1 << 20

// An aggregation groups the whole input, and then sends the groups.
type aggregation struct {
	*run
	keySchema, rowSchema *arrow.Schema
	waiting              []group
	waitingBytes         int
}

func (r *run) readGroups(ctx context.Context) error {
	a, grouper := &aggregation{run: r}, newGrouper()
	defer grouper.close()
	keys, rows, err := r.keysAndRows(r.Input.Header())
	if err != nil {
		return err
	}
	a.keySchema, a.rowSchema = keys.Schema(), rows.Schema()
	// Sending no groups checks the types before all the input is read.
	if err := a.flush(ctx); err != nil {
		return err
	}
	if len(r.GroupBy) == 0 {
		// As in SQL, there is a result even if there are no rows.
		if err := grouper.add(nil, piece{}); err != nil {
			return err
		}
	}
	if err := r.collect(ctx, grouper); err != nil {
		return err
	}
	if err := grouper.each(func(g group) error { return a.add(ctx, g) }); err != nil {
		return err
	}
	return a.flush(ctx)
}

func (r *run) keysAndRows(batch *rowfile.Batch) (keys, rows arrow.RecordBatch, err error) {
	choices := make([]choice, len(r.GroupBy))
	for i, name := range r.GroupBy {
		column, err := findColumn(batch, name)
		if err = cmp.Or(err, column.Ambiguity); err != nil {
			return nil, nil, r.inputError(fmt.Errorf("%w; correct --group-by", err))
		}
		choices[i] = choice{column, column.Type}
	}
	if keys, err = r.recordOf(batch, choices); err == nil {
		rows, err = r.ArgumentsOf(batch)
	}
	return keys, rows, err
}

func (r *run) collect(ctx context.Context, grouper *grouper) error {
	var key, row []byte
	for ctx.Err() == nil {
		batch, err := r.Input.Next(rowfile.Limits{Rows: mostRows, Multiple: 1})
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return r.inputError(err)
		}
		keys, rows, err := r.keysAndRows(batch)
		if err != nil {
			return err
		}
		packKey, packRow := arrowrows.NewPack(keys.Columns()), arrowrows.NewPack(rows.Columns())
		for i := range batch.Rows {
			key, row = packKey(key[:0], i), packRow(row[:0], i)
			if err := grouper.add(key, piece{1, row}); err != nil {
				return err
			}
		}
		r.OnGrouping(batch.Rows, batch.Progress)
	}
	return ctx.Err()
}

func (a *aggregation) add(ctx context.Context, g group) error {
	bytes := len(g.key)
	for _, p := range g.pieces {
		bytes += len(p.packed)
	}
	if g.overflow != nil || bytes > groupMemory/2 && a.Function.GetKind() != udfgatev1.Kind_KIND_PANDAS_AGGREGATE {
		if err := a.flush(ctx); err != nil {
			return err
		}
		return a.carry(ctx, g)
	}
	a.waiting, a.waitingBytes = append(a.waiting, g), a.waitingBytes+bytes
	if len(a.waiting) < a.pace.rows() && a.waitingBytes < groupBatchBytes {
		return nil
	}
	return a.flush(ctx)
}

func (a *aggregation) flush(ctx context.Context) error {
	groups := a.waiting
	a.waiting, a.waitingBytes = nil, 0
	return a.submit(ctx, a.keysOf(groups), a.listsOf(groups))
}

func (a *aggregation) keysOf(groups []group) *rowfile.Batch {
	builder := arrowrows.NewBuilder(a.keySchema)
	for _, g := range groups {
		builder.Append([]byte(g.key))
	}
	batch := &rowfile.Batch{Rows: len(groups)}
	for i, values := range builder.Finish().Columns() {
		batch.Columns = append(batch.Columns, rowfile.NewColumn(a.keySchema.Field(i).Name, values))
	}
	return batch
}

// listsOf gives a row for each group, with a list for each argument.
func (a *aggregation) listsOf(groups []group) arrow.RecordBatch {
	builder, offsets := arrowrows.NewBuilder(a.rowSchema), make([]int32, len(groups)+1)
	for i, g := range groups {
		offsets[i+1] = offsets[i]
		for _, p := range g.pieces {
			for range p.rows {
				p.packed = builder.Append(p.packed)
			}
			offsets[i+1] += int32(p.rows)
		}
	}
	fields, lists := a.rowSchema.Fields(), make([]arrow.Array, a.rowSchema.NumFields())
	for i, values := range builder.Finish().Columns() {
		lists[i] = ListsAt(offsets, values)
		fields[i].Type = lists[i].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), lists, int64(len(groups)))
}

// ListsAt cuts values into lists, each of which runs from one offset to the next.
func ListsAt(offsets []int32, values arrow.Array) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets))}
	return array.MakeFromData(array.NewData(arrow.ListOf(values.DataType()), len(offsets)-1, buffers, []arrow.ArrayData{values.Data()}, 0, 0))
}

// carry sends a group that may not fit in a message a piece at a time, with its accumulator.
func (a *aggregation) carry(ctx context.Context, g group) error {
	if a.Function.GetKind() == udfgatev1.Kind_KIND_PANDAS_AGGREGATE {
		return fmt.Errorf("a group has more than %d MiB of arguments, and a pandas aggregate needs each group whole; "+
			"group by more columns, or use a general aggregate", groupMemory>>20)
	}
	var function *client.ArrowFunc
	var answer *client.ArrowAnswer
	accumulator := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary).NewArray()
	for p, err := range g.allPieces {
		if err != nil {
			return err
		}
		arguments := withAccumulator(a.listsOf([]group{{pieces: []piece{p}}}), accumulator)
		if function == nil {
			options := append(slices.Clip(a.Options), client.CarryAccumulator())
			if function, err = client.BindArrow(ctx, a.Client, a.Function.GetName(), arguments.Schema(), options...); err != nil {
				return err
			}
		}
		if answer, err = function.Batch(ctx, arguments); err != nil {
			return err
		}
		if len(answer.Failures) > 0 {
			break
		}
		accumulator = takeAccumulator(answer)
	}
	return a.start(ctx, a.keysOf([]group{g}), func() (*client.ArrowAnswer, error) { return answer, nil })
}

func withAccumulator(lists arrow.RecordBatch, accumulator arrow.Array) arrow.RecordBatch {
	from := ListsAt([]int32{0, int32(accumulator.Len())}, accumulator)
	retract := array.MakeArrayOfNull(memory.DefaultAllocator, arrow.ListOf(arrow.FixedWidthTypes.Boolean), 1)
	fields := append(lists.Schema().Fields(),
		arrow.Field{Name: "from", Type: from.DataType(), Nullable: true}, arrow.Field{Name: "retract", Type: retract.DataType(), Nullable: true})
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), append(slices.Clip(lists.Columns()), from, retract), 1)
}

// takeAccumulator finds it in the last row, which for a table aggregate holds nothing else and is removed.
func takeAccumulator(answer *client.ArrowAnswer) arrow.Array {
	answer.Batches = slices.DeleteFunc(answer.Batches, func(batch arrow.RecordBatch) bool { return batch.NumRows() == 0 })
	last := &answer.Batches[len(answer.Batches)-1]
	rows := (*last).NumRows()
	accumulator := array.NewSlice((*last).Column(int((*last).NumCols())-1), rows-1, rows)
	if (*last).Schema().HasField("row") {
		*last = arrowwire.Slice(*last, 0, int(rows)-1)
	}
	return accumulator
}
