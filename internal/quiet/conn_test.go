package quiet

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func pair(t rapid.TB) (ends [2]*Conn) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "end")
		conn, err := net.FileConn(file)
		if err = errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		// So small that most writes stop inside a piece.
		_ = conn.(*net.UnixConn).SetWriteBuffer(4096)
		ends[i] = Wrap(conn.(*net.UnixConn))
	}
	return ends
}

func TestPiecesArriveWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.OneOf(
			rapid.SliceOf(rapid.IntRange(0, 30_000)), rapid.SliceOfN(rapid.IntRange(0, 3), 2000, 2000)).Draw(t, "sizes")
		var sent []byte
		var pieces net.Buffers
		for _, size := range sizes {
			for range size {
				sent = append(sent, byte(len(sent)%251))
			}
			pieces = append(pieces, sent[len(sent)-size:])
		}
		ends := pair(t)
		defer ends[1].Close()
		written := make(chan int64)
		go func() {
			n, _ := ends[0].WritePieces(pieces)
			_ = ends[0].Close()
			written <- n
		}()
		got, err := io.ReadAll(ends[1])
		if n := <-written; err != nil || n != int64(len(sent)) || !bytes.Equal(got, sent) {
			t.Fatalf("of %d bytes, %d were written and %d read, or they differ: %v", len(sent), n, len(got), err)
		}
	})
}

func TestDeadlinesAndClosedEndsAreReported(t *testing.T) {
	ends := pair(t)
	_ = ends[0].SetReadDeadline(time.Now().Add(time.Millisecond))
	if _, err := ends[0].Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read past its deadline gave %v", err)
	}
	_ = ends[1].Close()
	if _, err := ends[0].Write([]byte{1}); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("a write to a peer that has gone gave %v", err)
	}
	_ = ends[0].Close()
	if _, err := ends[0].Write([]byte{1}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a write after Close gave %v", err)
	}
}
