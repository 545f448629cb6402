// Package rowfile reads and writes files of rows, a batch at a time: JSON Lines, CSV, Parquet and Arrow.
//
// Values from a text file stay as they were written until somebody asks for them as a type, so a
// column that only passes through is never changed.
package rowfile

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/udfgate/udfgate/internal/arrowrows"
)

// A Format is a kind of file.
type Format string

// The formats. TSV is CSV with tabs, and ArrowStream is Arrow without the index at the end.
const (
	JSONLines   Format = "jsonl"
	CSV         Format = "csv"
	TSV         Format = "tsv"
	Parquet     Format = "parquet"
	Arrow       Format = "arrow"
	ArrowStream Format = "arrows"
)

var formats = map[string]Format{
	"jsonl": JSONLines, "ndjson": JSONLines, "json": JSONLines, "csv": CSV, "tsv": TSV, "parquet": Parquet, "pq": Parquet,
	"arrow": Arrow, "feather": Arrow, "ipc": Arrow, "arrows": ArrowStream,
}

// Standard is the path that stands for standard input or output.
const Standard = "-"

// FormatOf gives the named format, or without a name the one that the path's extension stands for.
// A path without one, such as standard input, holds JSON Lines.
func FormatOf(name, path string) (Format, error) {
	if name == "" {
		if name = strings.TrimPrefix(filepath.Ext(path), "."); name == "" {
			return JSONLines, nil
		}
	}
	format, known := formats[strings.ToLower(name)]
	if !known {
		return "", fmt.Errorf("%q is not one of jsonl, csv, tsv, parquet, arrow and arrows", name)
	}
	return format, nil
}

// NeedsFixedColumns says whether every batch written must have the same columns.
func (f Format) NeedsFixedColumns() bool { return f != JSONLines }

func (f Format) delimiter(chosen rune) rune {
	switch {
	case f == TSV:
		return '\t'
	case chosen == 0:
		return ','
	}
	return chosen
}

// A Column is one column of a batch.
type Column struct {
	Name string
	// Type is what the values are unless somebody says otherwise.
	Type arrow.DataType
	// Ambiguity, if set, says why the values have no one type. Type then has text in its place.
	Ambiguity error

	values arrow.Array
	// rawJSON marks values as the JSON text of each value, and NULL where the key was absent.
	rawJSON bool
}

// NewColumn makes a column of plain Arrow values.
func NewColumn(name string, values arrow.Array) Column {
	return Column{Name: name, Type: values.DataType(), values: values}
}

// IsText says whether the values are still text, which may be read as any type.
func (c Column) IsText() bool { return c.rawJSON || c.Type.ID() == arrow.STRING }

// A Batch is some rows of a file.
type Batch struct {
	Columns []Column
	Rows    int
	// Progress is the part of the file that has been read, or zero if that is unknown.
	Progress float64

	// lines has the line on which each row starts, in a text file.
	lines []int
	// firstRow counts the rows before this batch.
	firstRow int
}

// Place names a row as a user would look for it.
func (b *Batch) Place(row int) string {
	if b.lines != nil {
		return fmt.Sprint("line ", b.lines[row])
	}
	return fmt.Sprint("row ", b.firstRow+row+1)
}

// Take copies the given rows, which may repeat, until it has about maxBytes.
func (b *Batch) Take(rows []int32, maxBytes int) *Batch {
	values, fields := make([]arrow.Array, len(b.Columns)), make([]arrow.Field, len(b.Columns))
	for i, column := range b.Columns {
		values[i], fields[i] = column.values, arrow.Field{Type: column.values.DataType(), Nullable: true}
	}
	pack, builder := arrowrows.NewPack(values), arrowrows.NewBuilder(arrow.NewSchema(fields, nil))
	taken := &Batch{Columns: append([]Column(nil), b.Columns...)}
	var packed []byte
	for ; taken.Rows < len(rows) && maxBytes > 0; taken.Rows++ {
		row := int(rows[taken.Rows])
		packed = pack(packed[:0], row)
		builder.Append(packed)
		maxBytes -= len(packed)
		if b.lines != nil {
			taken.lines = append(taken.lines, b.lines[row])
		}
	}
	for i, column := range builder.Finish().Columns() {
		taken.Columns[i].values = column
	}
	return taken
}

// Slice gives the rows [from, to) without copying.
func (b *Batch) Slice(from, to int) *Batch {
	part := &Batch{Columns: append([]Column(nil), b.Columns...), Rows: to - from, firstRow: b.firstRow + from}
	if b.lines != nil {
		part.lines = b.lines[from:to]
	}
	for i, column := range part.Columns {
		part.Columns[i].values = array.NewSlice(column.values, int64(from), int64(to))
	}
	return part
}
