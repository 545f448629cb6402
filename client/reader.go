package client

import (
	"bytes"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/udfgate/udfgate/client/internal/columns"
)

// A reader stores an answer as Go values. outputs has the address of an Out for each input row, or
// nil for one that failed; the reader may overwrite it.
type reader[Out any] func(a answer, outputs []unsafe.Pointer, fail columns.Fail)

func readValues[Out any](resultType arrow.DataType) (reader[Out], error) {
	decode, err := columns.NewDecoder(resultType, reflect.TypeFor[Out]())
	return func(a answer, outputs []unsafe.Pointer, fail columns.Fail) {
		for _, m := range a {
			decode(m.results(), outputs[m.firstRow:][:m.batch.NumRows()], func(position int, err error) { fail(m.firstRow+position, err) })
		}
	}, err
}

func readTables[Row any](resultType arrow.DataType) (reader[[]Row], error) {
	decode, err := columns.NewDecoder(resultType, reflect.TypeFor[Row]())
	return func(a answer, outputs []unsafe.Pointer, fail columns.Fail) {
		counts, total := make([]int, len(outputs)), 0
		for _, m := range a {
			m.eachOutputRow(outputs, func(_ int, row int32) { counts[row]++ })
			total += int(m.batch.NumRows())
		}
		slab := columns.NewSlab(reflect.TypeFor[[]Row](), total)
		for row, count := range counts {
			if count > 0 {
				*(*[]Row)(outputs[row]) = unsafe.Slice((*Row)(slab.Take(count)), count)[:0]
			}
		}
		for _, m := range a {
			targets := columns.NewScratch(int(m.batch.NumRows()))
			m.eachOutputRow(outputs, func(position int, row int32) {
				table := (*[]Row)(outputs[row])
				*table = (*table)[:len(*table)+1]
				targets.Addresses[position] = unsafe.Pointer(&(*table)[len(*table)-1])
			})
			decode(m.results(), targets.Addresses, func(position int, err error) { fail(m.inputRow(position), err) })
			targets.Release()
		}
	}, err
}

// eachOutputRow leaves out the rows that only report a failure or carry an accumulator.
func (m *message) eachOutputRow(outputs []unsafe.Pointer, visit func(position int, row int32)) {
	for position, row := range m.tableRows() {
		if outputs[row] != nil && (!m.carried || m.accumulators().IsNull(position)) {
			visit(position, row)
		}
	}
}

func readStates[Out any](newReader func(arrow.DataType) (reader[Out], error)) func(arrow.DataType) (reader[State[Out]], error) {
	return func(resultType arrow.DataType) (reader[State[Out]], error) {
		read, err := newReader(resultType)
		return func(a answer, outputs []unsafe.Pointer, fail columns.Fail) {
			for _, m := range a {
				accumulators := m.accumulators()
				for position := range accumulators.Len() {
					if state := (*State[Out])(outputs[m.inputRow(position)]); state != nil && accumulators.IsValid(position) {
						state.Accumulator = bytes.Clone(accumulators.Value(position))
					}
				}
			}
			for row, output := range outputs {
				if output != nil {
					outputs[row] = unsafe.Pointer(&(*State[Out])(output).Value)
				}
			}
			read(a, outputs, fail)
		}, err
	}
}
