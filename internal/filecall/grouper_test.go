package filecall

import (
	"bytes"
	"maps"
	"testing"

	"pgregory.net/rapid"
)

// WithGroupMemory lowers the limit for one test.
func WithGroupMemory(t *testing.T, bytes int) {
	usual := groupMemory
	groupMemory = bytes
	t.Cleanup(func() { groupMemory = usual })
}

func TestGroupsKeepTheirRowsInOrderWhenSpilled(t *testing.T) {
	WithGroupMemory(t, 4*groupOverhead)
	rapid.Check(t, func(t *rapid.T) {
		grouper, want, got := newGrouper(), map[string]string{}, map[string]string{}
		defer grouper.close()
		for i, key := range rapid.SliceOfN(rapid.StringMatching(`[a-c]{0,2}`), 0, 60).Draw(t, "keys") {
			row := bytes.Repeat([]byte{byte(i)}, 100)
			if err := grouper.add([]byte(key), piece{1, row}); err != nil {
				t.Fatal(err)
			}
			want[key] += string(row)
		}
		err := grouper.each(func(g group) error {
			if _, twice := got[g.key]; twice {
				t.Fatalf("%q came twice", g.key)
			}
			for p, err := range g.allPieces {
				if err != nil || len(p.packed) != 100*p.rows {
					t.Fatalf("a piece has %d rows, %d bytes and %v", p.rows, len(p.packed), err)
				}
				got[g.key] += string(p.packed)
			}
			if g.overflow == nil && len(got[g.key]) > groupMemory {
				t.Fatalf("%q was held in memory", g.key)
			}
			return nil
		})
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("the groups differ: %v", err)
		}
	})
}
