// Package arrowrows packs single Arrow values into bytes and builds columns from such bytes. That
// one pair of steps gives cache keys, cached results, and plain copies of encoded columns.
//
// Packed values never leave the process, so their format may change freely.
package arrowrows

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// ErrTooLarge means that packed values outgrew the limit given.
var ErrTooLarge = errors.New("values are past the size limit")

// PlainSchema replaces dictionary, view, large, fixed-size list and extension types by the plain
// types that hold the same values. It drops the schema's own metadata.
func PlainSchema(schema *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(plainFields(schema.Fields()), nil)
}

func plainFields(fields []arrow.Field) []arrow.Field {
	plain := make([]arrow.Field, len(fields))
	for i, field := range fields {
		plain[i] = plainField(field)
	}
	return plain
}

func plainField(field arrow.Field) arrow.Field {
	field.Type = plainType(field.Type)
	return field
}

func plainType(dataType arrow.DataType) arrow.DataType {
	switch dataType := dataType.(type) {
	case arrow.ExtensionType:
		return plainType(dataType.StorageType())
	case *arrow.DictionaryType:
		return plainType(dataType.ValueType)
	case *arrow.LargeStringType, *arrow.StringViewType:
		return arrow.BinaryTypes.String
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	case *arrow.MapType:
		key, item := plainField(dataType.KeyField()), plainField(dataType.ItemField())
		if arrow.TypeEqual(key.Type, dataType.KeyType()) && arrow.TypeEqual(item.Type, dataType.ItemType()) {
			return dataType
		}
		return arrow.MapOf(key.Type, item.Type)
	case arrow.ListLikeType:
		return arrow.ListOfField(plainField(dataType.ElemField()))
	case *arrow.StructType:
		return arrow.StructOf(plainFields(dataType.Fields())...)
	}
	return dataType
}

// ToPlain gives a validated batch the schema that PlainSchema made for it. It copies only the
// columns that change, and refuses to copy more than maxBytes.
func ToPlain(batch arrow.RecordBatch, plain *arrow.Schema, maxBytes int) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, batch.NumCols())
	var packed []byte
	for i, column := range batch.Columns() {
		target := plain.Field(i).Type
		if arrow.TypeEqual(column.DataType(), target) {
			columns[i] = column
			continue
		}
		pack, builder := newPack(column, maxBytes), newColumnBuilder(target)
		for row := range column.Len() {
			packed = pack(packed[:0], row)
			if maxBytes -= len(packed); maxBytes < 0 {
				return nil, ErrTooLarge
			}
			builder.unpack(packed)
		}
		columns[i] = array.MakeFromData(builder.finish())
	}
	return array.NewRecordBatch(plain, columns, batch.NumRows()), nil
}
