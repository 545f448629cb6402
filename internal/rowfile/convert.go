package rowfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/go-faster/jx"

	"github.com/udfgate/udfgate/internal/sqltype"
)

// Values gives a column of the batch as a type. A value that the type cannot hold is an error that
// names its place. Empty text is NULL unless the type is STRING.
func (b *Batch) Values(column Column, dataType arrow.DataType) (arrow.Array, error) {
	if !column.rawJSON && arrow.TypeEqual(column.Type, dataType) {
		return column.values, nil
	}
	builder := array.NewBuilder(memory.DefaultAllocator, dataType)
	builder.Reserve(b.Rows)
	add := converter(column, builder)
	for row := range b.Rows {
		if isNull(column.values, row) {
			builder.AppendNull()
		} else if err := add(row); err != nil {
			return nil, fmt.Errorf("%s, column %.60q: %w", b.Place(row), column.Name, err)
		}
	}
	return builder.NewArray(), nil
}

// isNull knows that a column of the NULL type has no bitmap.
func isNull(values arrow.Array, row int) bool {
	return values.NullN() > 0 && (values.NullN() == values.Len() || values.IsNull(row))
}

// converter goes through text, whose parsers check that nothing is lost.
func converter(column Column, builder array.Builder) func(row int) error {
	var parser jx.Decoder
	var scratch []byte
	addJSON, addText, textOf := fromJSON(builder), sqltype.FromText(builder), toText(column.values)
	if column.rawJSON {
		addText = nil
	}
	return func(row int) error {
		scratch = textOf(scratch[:0], row)
		if builder.Type().ID() != arrow.STRING && len(bytes.TrimSpace(scratch)) == 0 {
			builder.AppendNull()
			return nil
		}
		if addText != nil {
			return addText(view(scratch))
		}
		if parser.ResetBytes(scratch); !column.rawJSON && parser.Validate() != nil {
			return fmt.Errorf("%.80q does not fit %s: write it as JSON", scratch, sqltype.Name(builder.Type()))
		}
		parser.ResetBytes(scratch)
		return addJSON(&parser)
	}
}

// view reads bytes as a string without a copy. They must not change while it is in use.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// A jsonAdder adds the next value, which is valid JSON, to a builder.
type jsonAdder func(*jx.Decoder) error

func fromJSON(builder array.Builder) jsonAdder {
	var add jsonAdder
	switch builder := builder.(type) {
	case *array.MapBuilder:
		add = mapFromJSON(builder)
	case *array.ListBuilder:
		addElement := fromJSON(builder.ValueBuilder())
		add = expecting(jx.Array, builder, func(parser *jx.Decoder) error {
			builder.Append(true)
			return eachElement(parser, addElement)
		})
	case *array.StructBuilder:
		add = expecting(jx.Object, builder, rowFromJSON(builder))
	case *array.NullBuilder:
		add = expecting(jx.Null, builder, nil)
	default:
		addText := sqltype.FromText(builder)
		add = func(parser *jx.Decoder) error {
			text, err := jsonText(parser)
			if err != nil {
				return err
			}
			return addText(view(text))
		}
	}
	return func(parser *jx.Decoder) error {
		if parser.Next() == jx.Null {
			builder.AppendNull()
			return parser.Skip()
		}
		return add(parser)
	}
}

// jsonText gives what a string holds, or any other value as it is written.
func jsonText(parser *jx.Decoder) ([]byte, error) {
	isString := parser.Next() == jx.String
	raw, err := parser.Raw()
	switch {
	case err != nil || !isString:
		return raw, err
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1], nil
	}
	text, err := jx.DecodeBytes(raw).StrBytes()
	const replacement = string(utf8.RuneError)
	if found := strings.Count(view(text), replacement); found > 0 &&
		found > strings.Count(view(raw), replacement)+strings.Count(strings.ToLower(view(raw)), `\ufffd`) {
		return nil, fmt.Errorf("%.80s has half of a surrogate pair, which is not a character; remove it", raw)
	}
	return text, err
}

func expecting(kind jx.Type, builder array.Builder, add jsonAdder) jsonAdder {
	return func(parser *jx.Decoder) error {
		if found := parser.Next(); found != kind {
			return fmt.Errorf("a JSON %s does not fit %s", found, sqltype.Name(builder.Type()))
		}
		return add(parser)
	}
}

// eachElement and eachMember give the visitor's error as it is, where jx would add to its text.
func eachElement(parser *jx.Decoder, visit jsonAdder) (err error) {
	syntax := parser.Arr(func(parser *jx.Decoder) error { err = visit(parser); return err })
	return cmp.Or(err, syntax)
}

func eachMember(parser *jx.Decoder, visit func(key []byte) error) (err error) {
	syntax := parser.ObjBytes(func(_ *jx.Decoder, key []byte) error { err = visit(key); return err })
	return cmp.Or(err, syntax)
}

func rowFromJSON(builder *array.StructBuilder) jsonAdder {
	dataType := builder.Type().(*arrow.StructType)
	adders := make([]jsonAdder, builder.NumField())
	for i := range adders {
		adders[i] = fromJSON(builder.FieldBuilder(i))
	}
	return func(parser *jx.Decoder) error {
		builder.Append(true)
		err := eachMember(parser, func(key []byte) error {
			at, known := dataType.FieldIdx(view(key))
			switch {
			case !known:
				return fmt.Errorf("the key %.60q is not in %s", key, sqltype.Name(dataType))
			case builder.FieldBuilder(at).Len() == builder.Len():
				return fmt.Errorf("the key %.60q comes twice; remove one", key)
			}
			return adders[at](parser)
		})
		for i := range adders {
			if field := builder.FieldBuilder(i); err == nil && field.Len() < builder.Len() {
				field.AppendNull()
			}
		}
		return err
	}
}

var errPair = errors.New("write a MAP as an object, or as a list of [key, value] pairs whose keys are not null")

func mapFromJSON(builder *array.MapBuilder) jsonAdder {
	addKey, addKeyText, addItem := fromJSON(builder.KeyBuilder()), sqltype.FromText(builder.KeyBuilder()), fromJSON(builder.ItemBuilder())
	addPair := func(parser *jx.Decoder) error {
		seen := 0
		if parser.Next() != jx.Array {
			return errPair
		}
		err := eachElement(parser, func(parser *jx.Decoder) error {
			switch seen++; {
			case seen == 1 && parser.Next() != jx.Null:
				return addKey(parser)
			case seen == 2:
				return addItem(parser)
			}
			return errPair
		})
		if err == nil && seen != 2 {
			return errPair
		}
		return err
	}
	return func(parser *jx.Decoder) error {
		builder.Append(true)
		switch kind := parser.Next(); {
		case kind == jx.Array:
			return eachElement(parser, addPair)
		case kind != jx.Object || addKeyText == nil:
			return errPair
		}
		return eachMember(parser, func(key []byte) error {
			if err := addKeyText(view(key)); err != nil {
				return err
			}
			return addItem(parser)
		})
	}
}
