package rowfile

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/udfgate/udfgate/internal/arrowwire"
)

// A Writer writes batches, the first of which may have no rows. It does not buffer text between them.
type Writer interface {
	Write(*Batch) error
	// Close completes the file's content. It leaves the file open.
	Close() error
}

// NewWriter writes a format. A zero delimiter is a comma.
func NewWriter(out io.Writer, format Format, delimiter rune) Writer {
	if format == JSONLines {
		return &jsonWriter{out: out}
	}
	buffered := bufio.NewWriterSize(out, 256<<10)
	if format == CSV || format == TSV {
		encoder := csv.NewWriter(buffered)
		encoder.Comma = format.delimiter(delimiter)
		return &csvWriter{encoder: encoder}
	}
	return &columnarWriter{out: buffered, format: format}
}

type jsonWriter struct {
	out    io.Writer
	buffer []byte
}

func (w *jsonWriter) Write(batch *Batch) error {
	format := objectToJSON(batch.Columns)
	for row := range batch.Rows {
		if w.buffer = append(format(w.buffer, row), '\n'); len(w.buffer) >= 256<<10 || row == batch.Rows-1 {
			if _, err := w.out.Write(w.buffer); err != nil {
				return err
			}
			w.buffer = w.buffer[:0]
		}
	}
	return nil
}

func (*jsonWriter) Close() error { return nil }

type csvWriter struct {
	encoder   *csv.Writer
	hasHeader bool
}

func (w *csvWriter) Write(batch *Batch) (err error) {
	values, formats := make([]arrow.Array, len(batch.Columns)), make([]formatter, len(batch.Columns))
	record, cells := make([]string, len(batch.Columns)), make([][]byte, len(batch.Columns))
	for i, column := range batch.Columns {
		if values[i] = column.values; column.rawJSON {
			if values[i], err = batch.Values(column, arrow.BinaryTypes.String); err != nil {
				return err
			}
		}
		record[i], formats[i] = column.Name, toText(values[i])
	}
	if !w.hasHeader {
		w.hasHeader, err = true, w.encoder.Write(record)
	}
	for row := 0; row < batch.Rows && err == nil; row++ {
		for i := range cells {
			if cells[i] = cells[i][:0]; !isNull(values[i], row) {
				cells[i] = formats[i](cells[i], row)
			}
			record[i] = view(cells[i])
		}
		err = w.encoder.Write(record)
	}
	w.encoder.Flush()
	return cmp.Or(err, w.encoder.Error())
}

func (*csvWriter) Close() error { return nil }

// A Parquet row group is held in memory until it ends.
const rowGroupBytes = 32 << 20

type columnarWriter struct {
	out    *bufio.Writer
	format Format
	// These are set by the first batch.
	schema  *arrow.Schema
	encoder recordEncoder
}

type recordEncoder interface {
	Write(arrow.RecordBatch) error
	Close() error
}

func (w *columnarWriter) Write(batch *Batch) (err error) {
	if w.encoder == nil {
		if err := w.start(batch.Columns); err != nil {
			return err
		}
	}
	if batch.Rows == 0 {
		return nil
	}
	values := make([]arrow.Array, len(batch.Columns))
	for i, column := range batch.Columns {
		if values[i], err = batch.Values(column, w.schema.Field(i).Type); err != nil {
			return err
		}
	}
	return w.encoder.Write(array.NewRecordBatch(w.schema, values, int64(batch.Rows)))
}

func (w *columnarWriter) start(columns []Column) (err error) {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: column.Name, Type: column.Type, Nullable: true}
	}
	switch w.schema = arrow.NewSchema(fields, nil); w.format {
	case Arrow:
		w.encoder, err = ipc.NewFileWriter(w.out, ipc.WithSchema(w.schema))
	case ArrowStream:
		w.encoder = ipc.NewWriter(w.out, ipc.WithSchema(w.schema))
	default:
		properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
		var file *pqarrow.FileWriter
		file, err = pqarrow.NewFileWriter(w.schema, w.out, properties, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
		w.encoder = &parquetEncoder{FileWriter: file}
	}
	return err
}

func (w *columnarWriter) Close() error {
	if err := w.encoder.Close(); err != nil {
		return err
	}
	return w.out.Flush()
}

type parquetEncoder struct {
	*pqarrow.FileWriter
	groupBytes int
}

func (e *parquetEncoder) Write(record arrow.RecordBatch) error {
	if e.groupBytes >= rowGroupBytes {
		if err := e.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		e.groupBytes = 0
	}
	e.groupBytes += arrowwire.RowBytes(record, 0, int(record.NumRows()))
	return e.WriteBuffered(record)
}
