package rowfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/udfgate/udfgate/internal/arrowrows"
	"github.com/udfgate/udfgate/internal/arrowwire"
)

// A recordSource gives a file's record batches in the sizes that suit its format.
type recordSource struct {
	schema   *arrow.Schema
	read     func() (arrow.RecordBatch, error)
	progress func() float64
}

// A columnarReader cuts and joins a source's batches.
type columnarReader struct {
	*input
	source recordSource
	plain  *arrow.Schema
	// current is the source's latest batch, of which used rows have been handed out.
	current        arrow.RecordBatch
	used, rowsRead int
}

func openColumnar(in *input, open func(*input) (recordSource, error)) (_ Reader, err error) {
	defer recoverDamage(&err)
	source, err := open(in)
	if err != nil {
		return nil, err
	}
	return &columnarReader{input: in, source: source, plain: arrowrows.PlainSchema(source.schema)}, nil
}

// recoverDamage is needed because arrow-go panics on some damaged files.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is damaged: %v", cause)
	}
}

func (r *columnarReader) Header() *Batch {
	return r.newBatch(array.NewRecordBuilder(memory.DefaultAllocator, r.plain).NewRecordBatch())
}

func (*columnarReader) Settle() error { return nil }

func (r *columnarReader) Next(limits Limits) (_ *Batch, err error) {
	defer recoverDamage(&err)
	var parts []arrow.RecordBatch
	for rows, bytes := 0, 0; rows == 0 || !limits.full(rows, bytes); {
		if err := r.advance(); errors.Is(err, io.EOF) && rows > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		wanted, room := limits.Rows-rows, batchBytes-bytes
		if room <= 0 {
			wanted, room = limits.Multiple-rows%limits.Multiple, MaxRowBytes-bytes
		}
		count := arrowwire.RowsWithin(r.current, r.used, min(r.used+wanted, int(r.current.NumRows())), room)
		part, err := arrowrows.ToPlain(arrowwire.Slice(r.current, r.used, r.used+count), r.plain, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		parts, r.used = append(parts, part), r.used+count
		rows, bytes = rows+count, bytes+arrowwire.RowBytes(part, 0, count)
	}
	joined, err := arrowwire.Concatenate(parts)
	if err != nil {
		return nil, err
	}
	batch := r.newBatch(joined)
	r.rowsRead += batch.Rows
	return batch, nil
}

// advance makes current a batch that has rows left.
func (r *columnarReader) advance() error {
	for r.current == nil || r.used == int(r.current.NumRows()) {
		next, err := r.source.read()
		if errors.Is(err, io.EOF) && !errors.Is(err, errCutShort) {
			return io.EOF
		}
		if err == nil {
			err = arrowwire.Validate(next)
		}
		if err != nil {
			return fmt.Errorf("it is damaged after row %d: %v", r.rowsRead, err) //nolint:errorlint // It must not pass for io.EOF.
		}
		// The source lets go of it on its next read.
		next.Retain()
		r.current, r.used = next, 0
	}
	return nil
}

func (r *columnarReader) newBatch(record arrow.RecordBatch) *Batch {
	batch := &Batch{Rows: int(record.NumRows()), Progress: r.source.progress(), firstRow: r.rowsRead}
	for i, values := range record.Columns() {
		batch.Columns = append(batch.Columns, NewColumn(record.ColumnName(i), values))
	}
	return batch
}

func openParquet(in *input) (recordSource, error) {
	if in.content == nil {
		if err := in.spool(in.file); err != nil {
			return recordSource{}, err
		}
	}
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	// Otherwise each column of a row group is read whole.
	properties.BufferedStreamEnabled = true
	stored, err := file.NewParquetReader(in.content, file.WithReadProps(properties))
	if err != nil {
		return recordSource{}, fmt.Errorf("it is not a whole Parquet file: %w", err)
	}
	var bytes, rowsRead int64
	for group := range stored.NumRowGroups() {
		bytes += stored.MetaData().RowGroup(group).TotalByteSize()
	}
	// A dictionary can make rows far larger than the file says, so the count has a low ceiling too.
	rows := min(max(1, stored.NumRows()*batchBytes/max(1, bytes)), 2000)
	columns, err := pqarrow.NewFileReader(stored, pqarrow.ArrowReadProperties{BatchSize: rows}, memory.DefaultAllocator)
	if err != nil {
		return recordSource{}, err
	}
	records, err := columns.GetRecordReader(context.Background(), nil, nil)
	if err != nil {
		return recordSource{}, err
	}
	read := func() (arrow.RecordBatch, error) {
		record, err := records.Read()
		if err == nil {
			rowsRead += record.NumRows()
		} else if rowsRead < stored.NumRows() {
			err = fmt.Errorf("%w: %w", errCutShort, err)
		}
		return record, err
	}
	return recordSource{records.Schema(), read, func() float64 { return float64(rowsRead) / float64(max(1, stored.NumRows())) }}, nil
}

var errCutShort = errors.New("rows are missing")

// openArrow reads either of Arrow's layouts, since files of both are called .arrow.
func openArrow(in *input) (recordSource, error) {
	var source io.Reader = in.file
	if in.content != nil {
		source = in.content
	}
	buffered := bufio.NewReader(source)
	if magic, _ := buffered.Peek(len(ipc.Magic)); string(magic) != string(ipc.Magic) {
		if len(magic) < 4 || string(magic[:4]) != "\xff\xff\xff\xff" {
			return recordSource{}, errors.New("it is not an Arrow file or stream; pass --input-format for another format")
		}
		stream, err := ipc.NewReader(buffered, ipc.WithBodySizeLimit(math.MaxInt32))
		if err != nil {
			return recordSource{}, err
		}
		return recordSource{stream.Schema(), stream.Read, in.progress}, nil
	}
	if in.content == nil {
		if err := in.spool(buffered); err != nil {
			return recordSource{}, err
		}
	}
	indexed, err := ipc.NewFileReader(in.content, ipc.WithBodySizeLimit(math.MaxInt32))
	if err != nil {
		return recordSource{}, fmt.Errorf("it is not a whole Arrow file: %w", err)
	}
	batchesRead := 0
	read := func() (arrow.RecordBatch, error) {
		if batchesRead == indexed.NumRecords() {
			return nil, io.EOF
		}
		batchesRead++
		record, err := indexed.RecordBatchAt(batchesRead - 1)
		if err != nil {
			err = fmt.Errorf("%w: %w", errCutShort, err)
		}
		return record, err
	}
	return recordSource{indexed.Schema(), read, func() float64 { return float64(batchesRead) / float64(max(1, indexed.NumRecords())) }}, nil
}
