package server

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const (
	redacted = "<value>"
	// Enough for any row that an error message could quote from its start.
	maxRedactionBytes = 1 << 20
)

var (
	// A message is `Type: text (file.py:12)`, and only its text can hold values.
	messageParts = regexp.MustCompile(`(?s)^([\w.]+: )?(.*?)( \([^()]+:\d+\))?$`)
	// Quoted text, or a word or number.
	messageToken = regexp.MustCompile(`'[^']*'|"[^"]*"|[\pL\pN]+(?:[_@.+-][\pL\pN]+)*`)
)

// redact removes a row's argument values from its error message, since exceptions quote them freely.
func redact(message string, input arrow.RecordBatch, row int) string {
	var values strings.Builder
	for _, column := range input.Columns() {
		writeValue(&values, column, row)
	}
	all := strings.ToLower(values.String())
	var hide func(token string) string
	hide = func(token string) string {
		if quote := token[:1]; quote == "'" || quote == `"` {
			inner := token[1 : len(token)-1]
			if inner != "" && strings.Contains(all, strings.ToLower(inner)) {
				return quote + redacted + quote
			}
			// An escape such as \n would pass for the start of the word after it.
			return quote + messageToken.ReplaceAllStringFunc(escapes.Replace(inner), hide) + quote
		}
		// Short words occur in any text, and say little.
		short := len(token) < 4 && !strings.ContainsFunc(token, unicode.IsDigit) || len(token) < 3
		if !short && strings.Contains(all, strings.ToLower(strings.TrimSuffix(token, ".0"))) {
			return redacted
		}
		return token
	}
	parts := messageParts.FindStringSubmatch(message)
	return parts[1] + messageToken.ReplaceAllStringFunc(parts[2], hide) + parts[3]
}

var escapes = strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ")

func writeValue(out *strings.Builder, column arrow.Array, row int) {
	if out.Len() > maxRedactionBytes || column.IsNull(row) {
		out.WriteByte('\n')
		return
	}
	switch column := column.(type) {
	case *array.Struct:
		for i := range column.NumField() {
			writeValue(out, column.Field(i), row)
		}
	case array.ListLike:
		start, end := column.ValueOffsets(row)
		for i := start; i < end && out.Len() <= maxRedactionBytes; i++ {
			writeValue(out, column.ListValues(), int(i))
		}
	case *array.Binary:
		out.Write(column.Value(row))
	default:
		out.WriteString(column.ValueStr(row))
	}
	out.WriteByte('\n')
}
