package client

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
)

// A layout says which columns an answer has: `row` for the table kinds, `result`, `error`, and
// `accumulator` if it is carried.
type layout struct{ table, carried bool }

func (l layout) resultColumn() int {
	if l.table {
		return 1
	}
	return 0
}

func (l layout) errorColumn() int       { return l.resultColumn() + 1 }
func (l layout) accumulatorColumn() int { return l.resultColumn() + 2 }

func (l layout) matches(schema *arrow.Schema) bool {
	has := func(column int, id arrow.Type) bool {
		return column < schema.NumFields() && schema.Field(column).Type.ID() == id
	}
	return has(l.errorColumn(), arrow.STRING) && (!l.table || has(0, arrow.INT32)) &&
		(!l.carried || has(l.accumulatorColumn(), arrow.BINARY))
}

// An answer is all that the gateway sent for one batch. Rows are counted from the start of that batch.
type answer []message

type message struct {
	layout
	batch arrow.RecordBatch
	tag   *udfgatev1.AnswerTag
	// firstRow is the input row that the message starts with, unless it has a `row` column.
	firstRow int
}

func (m *message) results() arrow.Array { return m.batch.Column(m.resultColumn()) }

func (m *message) errors() *array.String { return m.batch.Column(m.errorColumn()).(*array.String) }

func (m *message) accumulators() *array.Binary {
	return m.batch.Column(m.accumulatorColumn()).(*array.Binary)
}

// tableRows is the `row` column.
func (m *message) tableRows() []int32 { return m.batch.Column(0).(*array.Int32).Int32Values() }

// inputRow is the row that a position in the message answers.
func (m *message) inputRow(position int) int {
	if m.table {
		return int(m.tableRows()[position])
	}
	return m.firstRow + position
}

// shiftRows adds to the `row` column in place, and says whether all of it is then below limit.
func (m *message) shiftRows(by, limit int) bool {
	rows, inRange := m.tableRows(), true
	for i := range rows {
		rows[i] += int32(by)
		inRange = inRange && uint(rows[i]) < uint(limit)
	}
	return inRange
}

// eachFailure goes by the `error` column, so that a failure cannot pass for NULL if its details are missing.
func (a answer) eachFailure(visit func(row int, failure *RowError)) {
	for _, m := range a {
		texts, details, tracebacks := m.errors(), m.tag.GetErrors(), m.tag.GetTracebacks()
		if texts.NullN() == texts.Len() {
			continue
		}
		for position := range texts.Len() {
			if texts.IsNull(position) {
				continue
			}
			failure := &RowError{Message: strings.Clone(texts.Value(position))}
			if len(details) > 0 && int(details[0].GetPosition()) == position {
				failure.Kind = details[0].GetKind()
				if number := int(details[0].GetTraceback()); number > 0 && number <= len(tracebacks) {
					failure.Traceback = tracebacks[number-1]
				}
				details = details[1:]
			}
			visit(m.inputRow(position), failure)
		}
	}
}
