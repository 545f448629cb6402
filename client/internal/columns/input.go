package columns

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// An Input turns Go values into one or more columns.
type Input struct {
	// Types has the type of each column.
	Types []arrow.DataType
	// Encode gives the columns. They hold nonsense for a value that failed.
	Encode func(values []unsafe.Pointer, fail Fail) []arrow.ArrayData
	size
}

// size says about how many bytes a value takes on the wire.
type size struct {
	fixed int
	// variable is nil if all values have one size.
	variable func(value unsafe.Pointer) int
}

// Bytes is about how many bytes a value takes on the wire.
func (s size) Bytes(value unsafe.Pointer) int {
	if s.variable == nil {
		return s.fixed
	}
	return s.fixed + s.variable(value)
}

// Arguments compiles a row of arguments: one for each field of a struct, or else the value itself.
// declared has the types that are known to be wanted, by position; any may be nil.
func Arguments(goType reflect.Type, declared []arrow.DataType) (*Input, error) {
	wanted := func(position int) arrow.DataType {
		if position < len(declared) {
			return declared[position]
		}
		return nil
	}
	if !isRecord(goType) {
		return compileArgument(goType, wanted(0))
	}
	var parts []Part
	for i, member := range members(goType) {
		input, err := compileArgument(member.goType, wanted(i))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", member.name, err)
		}
		parts = append(parts, Part{member.name, member.offset, input})
	}
	return Join(parts...), nil
}

func compileArgument(goType reflect.Type, wanted arrow.DataType) (*Input, error) {
	column, err := compileEncoder(goType, wanted, 0)
	if err != nil {
		return nil, err
	}
	return column.asInput(), nil
}

func (e *encoder) asInput() *Input {
	return &Input{
		Types: []arrow.DataType{e.dataType},
		size:  e.size,
		Encode: func(values []unsafe.Pointer, fail Fail) []arrow.ArrayData {
			return []arrow.ArrayData{e.encode(values, fail)}
		},
	}
}

// A Part is a field of a struct, and how to encode it.
type Part struct {
	Name   string
	Offset uintptr
	Input  *Input
}

// Join encodes a struct as the columns of its parts.
func Join(parts ...Part) *Input {
	joined := &Input{}
	var varying []Part
	for _, part := range parts {
		joined.Types = append(joined.Types, part.Input.Types...)
		joined.fixed += part.Input.fixed
		if part.Input.variable != nil {
			varying = append(varying, part)
		}
	}
	if len(varying) > 0 {
		joined.variable = func(value unsafe.Pointer) (total int) {
			for _, part := range varying {
				total += part.Input.variable(unsafe.Add(value, part.Offset))
			}
			return total
		}
	}
	joined.Encode = func(values []unsafe.Pointer, fail Fail) []arrow.ArrayData {
		columns := make([]arrow.ArrayData, 0, len(joined.Types))
		for _, part := range parts {
			fields := shifted(values, part.Offset)
			columns = append(columns, part.Input.Encode(fields.Addresses, fail.inField(part.Name))...)
			fields.Release()
		}
		return columns
	}
	return joined
}

// Grouped encodes a slice of rows as a list for each of their columns. A nil slice is empty.
func Grouped(row *Input, rowType reflect.Type) *Input {
	stride := rowType.Size()
	grouped := &Input{size: sliceSize(row.size, stride)}
	for _, dataType := range row.Types {
		grouped.Types = append(grouped.Types, arrow.ListOf(dataType))
	}
	grouped.Encode = func(values []unsafe.Pointer, fail Fail) []arrow.ArrayData {
		offsets := sliceOffsets(values)
		columns := row.Encode(elementsOf(values, offsets, stride), fail.inOwner(offsets))
		for i, column := range columns {
			buffers := []*memory.Buffer{nil, bufferOf(offsets)}
			columns[i] = array.NewData(grouped.Types[i], len(values), buffers, []arrow.ArrayData{column}, 0, 0)
		}
		return columns
	}
	return grouped
}
