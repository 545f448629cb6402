package filecall

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/udfgate/udfgate/internal/rowfile"
	"github.com/udfgate/udfgate/internal/sqltype"
	"github.com/udfgate/udfgate/internal/text"
)

// An Argument names a column, and the type to read it as if that is not nil.
type Argument struct {
	Column string
	Type   arrow.DataType
}

// ParseArguments reads a list like `a,b:DECIMAL(10,2)`. A name with a comma, colon or bracket in it
// goes in backticks. The result is not nil.
func ParseArguments(list string) ([]Argument, error) {
	arguments := []Argument{}
	for rest, more := list, strings.TrimSpace(list) != ""; more; {
		var item string
		item, rest, more = cutOutside(rest, ',')
		name, typeText, typed := cutOutside(item, ':')
		argument := Argument{Column: strings.Trim(strings.TrimSpace(name), "`")}
		if strings.TrimSpace(name) == "" {
			return nil, errors.New("a column's name is missing; write it like a,b:BIGINT")
		}
		if typed {
			var err error
			if argument.Type, err = sqltype.Parse(typeText); err != nil {
				return nil, err
			}
		}
		arguments = append(arguments, argument)
	}
	return arguments, nil
}

// cutOutside is strings.Cut at a separator that is outside all brackets and backticks.
func cutOutside(list string, separator rune) (before, after string, found bool) {
	depth, quoted := 0, false
	for at, char := range list {
		switch {
		case char == '`':
			quoted = !quoted
		case quoted:
		case char == '(' || char == '<':
			depth++
		case char == ')' || char == '>':
			depth--
		case char == separator && depth <= 0:
			return list[:at], list[at+1:], true
		}
	}
	return list, "", false
}

// findColumn prefers the exact name, and otherwise takes the only one that differs in case alone.
func findColumn(batch *rowfile.Batch, name string) (rowfile.Column, error) {
	var alike []rowfile.Column
	var names []string
	for _, column := range batch.Columns {
		if column.Name == name {
			return column, nil
		}
		if strings.EqualFold(column.Name, name) {
			alike = append(alike, column)
		}
		names = append(names, fmt.Sprintf("%q", column.Name))
	}
	switch {
	case len(alike) == 1:
		return alike[0], nil
	case len(names) == 0 && batch.Rows == 0:
		// Input without rows says nothing of its columns.
		return rowfile.NewColumn(name, array.NewNull(0)), nil
	}
	return rowfile.Column{}, fmt.Errorf("there is no column %q among %s", name, text.Cut("["+strings.Join(names, ", ")+"]", 400))
}

// A choice is the column that gives an argument, and the argument's type.
type choice struct {
	rowfile.Column
	dataType arrow.DataType
}

func (j *Job) chooseArguments(batch *rowfile.Batch) ([]choice, error) {
	parameters, arguments := j.Function.GetParameters(), j.Arguments
	remedy := "correct --args"
	if arguments == nil {
		remedy = fmt.Sprintf("name the columns for %s with --args", j.Function.GetName())
		var err error
		if arguments, err = j.argumentsByName(batch); err != nil {
			return nil, err
		}
	}
	choices := make([]choice, len(arguments))
	for i, argument := range arguments {
		column, err := findColumn(batch, argument.Column)
		if err != nil {
			return nil, j.inputError(fmt.Errorf("%w; %s, or pass --skip-lines if there is a title above the header", err, remedy))
		}
		choices[i] = choice{column, argument.Type}
		switch {
		case argument.Type != nil:
		case i < len(parameters) && parameters[i].GetType() != "" && column.IsText():
			if choices[i].dataType, err = sqltype.Parse(parameters[i].GetType()); err != nil {
				return nil, err
			}
		case column.Ambiguity != nil:
			return nil, j.inputError(fmt.Errorf("%w; give it a type, like --args %s:STRING", column.Ambiguity, column.Name))
		default:
			// The gateway casts it if the function declares another type.
			choices[i].dataType = column.Type
		}
	}
	return choices, nil
}

// argumentsByName leaves out the parameters with defaults that come after the last one with a column.
func (j *Job) argumentsByName(batch *rowfile.Batch) ([]Argument, error) {
	if j.Function.GetVariadic() && len(j.Function.GetParameters()) == 0 {
		return nil, UsageError{fmt.Errorf("%s takes *args, so name its columns with --args", j.Function.GetName())}
	}
	var arguments []Argument
	count := int(j.Function.GetRequiredArguments())
	for i, parameter := range j.Function.GetParameters() {
		arguments = append(arguments, Argument{Column: parameter.GetName()})
		if _, err := findColumn(batch, parameter.GetName()); err == nil {
			count = max(count, i+1)
		}
	}
	return arguments[:min(count, len(arguments))], nil
}

// UntypedColumns names the arguments that have a type from neither the job nor the function.
func (j *Job) UntypedColumns() (names []string) {
	parameters, arguments := j.Function.GetParameters(), j.Arguments
	if arguments == nil {
		arguments, _ = j.argumentsByName(j.Input.Header())
	}
	for i, argument := range arguments {
		if argument.Type == nil && (i >= len(parameters) || parameters[i].GetType() == "") {
			names = append(names, argument.Column)
		}
	}
	return names
}

// ArgumentsOf gives the columns of a batch that are the arguments, as their types.
func (j *Job) ArgumentsOf(batch *rowfile.Batch) (arrow.RecordBatch, error) {
	choices, err := j.chooseArguments(batch)
	if err != nil {
		return nil, err
	}
	return j.recordOf(batch, choices)
}

func (j *Job) recordOf(batch *rowfile.Batch, choices []choice) (_ arrow.RecordBatch, err error) {
	fields, columns := make([]arrow.Field, len(choices)), make([]arrow.Array, len(choices))
	for i, choice := range choices {
		if columns[i], err = batch.Values(choice.Column, choice.dataType); err != nil {
			return nil, j.inputError(err)
		}
		fields[i] = arrow.Field{Name: choice.Name, Type: columns[i].DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(batch.Rows)), nil
}
