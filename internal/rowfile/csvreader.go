package rowfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

type csvReader struct {
	*text
	parser    *csv.Reader
	skipLines int
	names     []string
	rowsRead  int
}

func openCSV(in *input, delimiter rune, skipLines int) (Reader, error) {
	t, err := newText(in, skipLines)
	if err != nil {
		return nil, err
	}
	r := &csvReader{text: t, parser: csv.NewReader(t.Reader), skipLines: skipLines}
	r.parser.Comma, r.parser.ReuseRecord, r.parser.FieldsPerRecord = delimiter, true, -1
	header, line, err := r.readRecord()
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty, and CSV needs a header")
	case errors.Is(err, csv.ErrQuote) || errors.Is(err, csv.ErrBareQuote):
		return nil, fmt.Errorf("%w. If %q does not separate the fields, pass --delimiter", err, delimiter)
	case err != nil:
		return nil, err
	}
	if err := r.setNames(header); err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	return r, nil
}

func (r *csvReader) setNames(header []string) error {
	if strings.Contains(strings.Join(header, ""), "\r") {
		return errors.New("lines end with a bare CR, as on old Macs; save the file with LF or CRLF line ends")
	}
	if at := strings.IndexAny(header[0], ",;\t|"); len(header) == 1 && at >= 0 && rune(header[0][at]) != r.parser.Comma {
		return fmt.Errorf("the header is one column that has %[1]q in its name. If that separates the fields, pass --delimiter %[1]q; "+
			"if the line is not the header, pass --skip-lines", header[0][at])
	}
	// A header like `a, b, c` shows that the space belongs to the separator.
	r.parser.TrimLeadingSpace = r.parser.Comma != '\t' && len(header) > 1 &&
		!slices.ContainsFunc(header[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	seen := map[string]bool{}
	for i, name := range header {
		if name = strings.TrimSpace(name); name == "" && seen[name] {
			name = fmt.Sprint("column_", i+1)
		}
		if seen[name] {
			return fmt.Errorf("two columns are named %q; rename one, or pass --skip-lines if this line is not the header", name)
		}
		seen[name], r.names = true, append(r.names, name)
	}
	return nil
}

// readRecord gives the next record that is not blank, and the line on which it starts.
func (r *csvReader) readRecord() ([]string, int, error) {
	for {
		record, err := r.parser.Read()
		r.sinceRow = 0
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, 0, fmt.Errorf("line %d: %w; put such a field in quotes, and double each quote inside it",
				r.skipLines+malformed.StartLine, malformed.Err)
		}
		if errors.Is(err, errRowTooLarge) {
			return nil, 0, fmt.Errorf("after %d rows: %w", r.rowsRead, err)
		}
		if err != nil {
			return nil, 0, err
		}
		if len(record) == 1 && len(r.names) != 1 && strings.TrimSpace(record[0]) == "" {
			continue
		}
		line, _ := r.parser.FieldPos(0)
		line += r.skipLines
		for _, field := range record {
			if !utf8.ValidString(field) {
				return nil, 0, fmt.Errorf("line %d: %w", line, errNotUTF8)
			}
		}
		return record, line, nil
	}
}

func (r *csvReader) Header() *Batch { return r.finish(r.newBuilders(), nil) }

func (*csvReader) Settle() error { return nil }

func (r *csvReader) Next(limits Limits) (*Batch, error) {
	builders := r.newBuilders()
	var lines []int
	for bytes := 0; !r.endsBatch(limits, len(lines), bytes); {
		record, line, err := r.readRecord()
		if errors.Is(err, io.EOF) && len(lines) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		if len(record) != len(r.names) {
			return nil, fmt.Errorf("line %d has %d fields, and the header has %d. Put a field that contains %q in quotes; "+
				"if there is a title above the header, pass --skip-lines", line, len(record), len(r.names), r.parser.Comma)
		}
		for i, field := range record {
			builders[i].Append(field)
			bytes += len(field) + arrow.Int32SizeBytes
		}
		lines, r.rowsRead = append(lines, line), r.rowsRead+1
	}
	return r.finish(builders, lines), nil
}

func (r *csvReader) newBuilders() []*array.StringBuilder {
	builders := make([]*array.StringBuilder, len(r.names))
	for i := range builders {
		builders[i] = array.NewStringBuilder(memory.DefaultAllocator)
	}
	return builders
}

func (r *csvReader) finish(builders []*array.StringBuilder, lines []int) *Batch {
	batch := &Batch{Rows: len(lines), Progress: r.progress(), lines: lines}
	for i, builder := range builders {
		batch.Columns = append(batch.Columns, NewColumn(r.names[i], builder.NewArray()))
	}
	return batch
}
