package server

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestRedact(t *testing.T) {
	row, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "text", Type: arrow.BinaryTypes.String},
		{Name: "user", Type: arrow.StructOf(arrow.Field{Name: "cards", Type: arrow.ListOf(arrow.PrimitiveTypes.Int64)})},
	}, nil), strings.NewReader(`[{"text": "Zoë at zoe@example.com\nhunter2 TypeError", "user": {"cards": [41111111]}}]`))
	if err != nil {
		t.Fatal(err)
	}
	for message, want := range map[string]string{
		`ZeroDivisionError: division by zero (f.py:3)`:              `ZeroDivisionError: division by zero (f.py:3)`,
		`KeyError: 'url' (f.py:3)`:                                  `KeyError: 'url' (f.py:3)`,
		`KeyError: 'Zoë' (f.py:3)`:                                  `KeyError: '<value>' (f.py:3)`,
		`TypeError: no user ZOE@EXAMPLE.COM, card 41111111.0`:       `TypeError: no user <value>, card <value>`,
		`ValueError: bad text 'zoe@example.com\nhunter2' (f.py:12)`: `ValueError: bad text '<value> <value>' (f.py:12)`,
		`ValueError: cut at 'zoe@exam [cut]`:                        `ValueError: cut at '<value> [cut]`,
	} {
		if got := redact(message, row, 0); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
