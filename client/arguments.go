package client

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/udfgate/udfgate/client/internal/columns"
	"github.com/udfgate/udfgate/internal/sqltype"
	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
)

// wantedTypes gives each argument's type from the caller, or else from the function, or else nil.
func wantedTypes(signature *udfgatev1.Signature, given []string) ([]arrow.DataType, error) {
	wanted := make([]arrow.DataType, max(len(given), len(signature.GetParameters())))
	for i := range wanted {
		var text string
		if i < len(given) {
			text = given[i]
		}
		if text == "" && i < len(signature.GetParameters()) {
			text = signature.GetParameters()[i].GetType()
		}
		if text == "" {
			continue
		}
		var err error
		if wanted[i], err = sqltype.Parse(text); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

// checkGivenTypes is for the caller's types only. The gateway casts to the declared ones.
func checkGivenTypes(made, wanted []arrow.DataType, given []string) error {
	if len(given) > len(made) {
		return fmt.Errorf("ArgumentTypes has %d types for %d arguments", len(given), len(made))
	}
	for i, text := range given {
		if text != "" && !arrow.TypeEqual(made[i], wanted[i]) {
			return fmt.Errorf("the Go type of argument %d makes %s rather than %s; change it, or ArgumentTypes", i+1, sqltype.Name(made[i]), sqltype.Name(wanted[i]))
		}
	}
	return nil
}

func rowInput[In any](wanted []arrow.DataType) (*columns.Input, error) {
	return columns.Arguments(reflect.TypeFor[In](), wanted)
}

func groupInput[In any](wanted []arrow.DataType) (*columns.Input, error) {
	row, err := rowInput[In](wanted)
	if err != nil {
		return nil, err
	}
	return columns.Grouped(row, reflect.TypeFor[In]()), nil
}

func updateInput[In any](wanted []arrow.DataType) (*columns.Input, error) {
	rows, rowsErr := groupInput[In](wanted)
	from, fromErr := rowInput[[]Accumulator](nil)
	retract, retractErr := rowInput[[]bool](nil)
	if err := errors.Join(rowsErr, fromErr, retractErr); err != nil {
		return nil, err
	}
	var update Update[In]
	return columns.Join(
		columns.Part{Name: "Rows", Offset: unsafe.Offsetof(update.Rows), Input: rows},
		columns.Part{Name: "From", Offset: unsafe.Offsetof(update.From), Input: from},
		columns.Part{Name: "Retract", Offset: unsafe.Offsetof(update.Retract), Input: retract},
	), nil
}
