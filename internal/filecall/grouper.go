package filecall

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"os"

	"github.com/udfgate/udfgate/internal/rowfile"
)

const (
	partitions = 32
	// A group's rows are kept in pieces of about this size, each of which fits in a message.
	pieceBytes = 4 << 20
	// About what a group costs beside its key and rows.
	groupOverhead = 150
)

// groupMemory is how much a grouper holds before it spills. Tests lower it.
var groupMemory = 48 << 20

// A piece is some packed rows of one group.
type piece struct {
	rows   int
	packed []byte
}

// A group is the rows with one key, in their order in the input.
type group struct {
	key    string
	pieces []piece
	// overflow replaces pieces if they would not fit in memory.
	overflow iter.Seq2[piece, error]
}

func (g group) allPieces(yield func(piece, error) bool) {
	if g.overflow != nil {
		g.overflow(yield)
	}
	for _, p := range g.pieces {
		if !yield(p, nil) {
			return
		}
	}
}

// A grouper collects rows by key. When they outgrow its memory, it deals them to temporary files by a
// hash of the key, and later groups each file in the same way.
type grouper struct {
	positions map[string]int
	groups    []group
	bytes     int

	seed   maphash.Seed
	spills []*spill
}

func newGrouper() *grouper { return &grouper{positions: map[string]int{}, seed: maphash.MakeSeed()} }

// add copies its arguments.
func (g *grouper) add(key []byte, more piece) error {
	at, known := g.positions[string(key)]
	if !known {
		at = len(g.groups)
		g.groups = append(g.groups, group{key: string(key), pieces: []piece{{}}})
		g.positions[g.groups[at].key] = at
		g.bytes += groupOverhead + len(key)
	}
	pieces := &g.groups[at].pieces
	if held := len((*pieces)[len(*pieces)-1].packed); held > 0 && held+len(more.packed) > pieceBytes {
		*pieces = append(*pieces, piece{})
	}
	last := &(*pieces)[len(*pieces)-1]
	last.rows, last.packed = last.rows+more.rows, append(last.packed, more.packed...)
	if g.bytes += len(more.packed); g.bytes > groupMemory {
		return g.spillAll()
	}
	return nil
}

func (g *grouper) spillAll() error {
	if g.spills == nil {
		g.spills = make([]*spill, partitions)
	}
	for _, group := range g.groups {
		at := maphash.String(g.seed, group.key) % partitions
		if g.spills[at] == nil {
			file, err := rowfile.TemporaryFile()
			if err != nil {
				return err
			}
			g.spills[at] = &spill{file: file, writer: bufio.NewWriterSize(file, 64<<10), firstKey: group.key}
		}
		if err := g.spills[at].write(group); err != nil {
			return err
		}
	}
	g.positions, g.groups, g.bytes = map[string]int{}, nil, 0
	return nil
}

// each visits every group once: in the order in which the keys first came, unless any were spilled.
func (g *grouper) each(visit func(group) error) error {
	if g.spills == nil {
		for _, group := range g.groups {
			if err := visit(group); err != nil {
				return err
			}
		}
		return nil
	}
	if err := g.spillAll(); err != nil {
		return err
	}
	for _, s := range g.spills {
		if s == nil {
			continue
		}
		if err := s.each(visit); err != nil {
			return err
		}
		_ = s.file.Close()
	}
	return nil
}

func (g *grouper) close() {
	for _, s := range g.spills {
		if s != nil {
			_ = s.file.Close()
		}
	}
}

// A spill is a temporary file of pieces, each with its key.
type spill struct {
	file     *os.File
	writer   *bufio.Writer
	bytes    int
	firstKey string
	manyKeys bool
}

func spillError(err error) error {
	return fmt.Errorf("keeping groups in %s: %w; set TMPDIR to a folder with room", os.TempDir(), err)
}

func (s *spill) write(g group) error {
	s.manyKeys = s.manyKeys || g.key != s.firstKey
	for _, p := range g.pieces {
		head := s.writer.AvailableBuffer()
		for _, number := range []int{p.rows, len(g.key), len(p.packed)} {
			head = binary.LittleEndian.AppendUint32(head, uint32(number))
		}
		// The writer keeps its first error.
		_, _ = s.writer.Write(append(head, g.key...))
		if _, err := s.writer.Write(p.packed); err != nil {
			return spillError(err)
		}
		s.bytes += len(p.packed)
	}
	return nil
}

// read gives each piece, which is valid until the next.
func (s *spill) read(visit func(key []byte, p piece) error) error {
	if err := s.writer.Flush(); err != nil {
		return spillError(err)
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, 1<<62), 256<<10)
	var head [12]byte
	var body []byte
	for {
		if _, err := io.ReadFull(reader, head[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return spillError(err)
		}
		number := func(at int) int { return int(binary.LittleEndian.Uint32(head[4*at:])) }
		body = append(body[:0], make([]byte, number(1)+number(2))...)
		if _, err := io.ReadFull(reader, body); err != nil {
			return spillError(err)
		}
		if err := visit(body[:number(1)], piece{number(0), body[number(1):]}); err != nil {
			return err
		}
	}
}

var errStopped = errors.New("stopped")

func (s *spill) each(visit func(group) error) error {
	if s.manyKeys {
		inner := newGrouper()
		defer inner.close()
		if err := s.read(inner.add); err != nil {
			return err
		}
		return inner.each(visit)
	}
	only := group{key: s.firstKey}
	if s.bytes > groupMemory {
		only.overflow = s.pieces
		return visit(only)
	}
	for p, err := range s.pieces {
		if err != nil {
			return err
		}
		only.pieces = append(only.pieces, piece{p.rows, bytes.Clone(p.packed)})
	}
	return visit(only)
}

func (s *spill) pieces(yield func(piece, error) bool) {
	err := s.read(func(_ []byte, p piece) error {
		if !yield(p, nil) {
			return errStopped
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStopped) {
		yield(piece{}, err)
	}
}
