package quiet

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// Linux takes at most so many pieces in one call.
const maxPieces = 1024

func (c *Conn) Read(into []byte) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	n, err := transfer(c.raw.Read, "read", syscall.SYS_READ, unsafe.Pointer(&into[0]), len(into))
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (c *Conn) Write(data []byte) (int, error) {
	written, err := c.WritePieces(net.Buffers{data})
	return int(written), err
}

// WritePieces writes all the pieces, and may change the list.
func (c *Conn) WritePieces(pieces net.Buffers) (written int64, err error) {
	left := make([]syscall.Iovec, 0, len(pieces))
	for _, piece := range pieces {
		if len(piece) > 0 {
			left = append(left, syscall.Iovec{Base: &piece[0]})
			left[len(left)-1].SetLen(len(piece))
		}
	}
	for len(left) > 0 && err == nil {
		var n int
		n, err = transfer(c.raw.Write, "writev", syscall.SYS_WRITEV, unsafe.Pointer(&left[0]), min(len(left), maxPieces))
		written += int64(n)
		left = skip(left, n)
	}
	return written, err
}

func skip(pieces []syscall.Iovec, bytes int) []syscall.Iovec {
	for bytes > 0 {
		first := &pieces[0]
		if size := int(first.Len); bytes < size {
			first.Base = &unsafe.Slice(first.Base, size)[bytes]
			first.SetLen(size - bytes)
			break
		}
		bytes, pieces = bytes-int(first.Len), pieces[1:]
	}
	return pieces
}

func transfer(whenReady func(func(uintptr) bool) error, name string, call uintptr, at unsafe.Pointer, count int) (int, error) {
	var n uintptr
	var errno syscall.Errno
	err := whenReady(func(fd uintptr) bool {
		for errno = syscall.EINTR; errno == syscall.EINTR; {
			n, _, errno = syscall.RawSyscall(call, fd, uintptr(at), uintptr(count))
		}
		return errno != syscall.EAGAIN
	})
	if err == nil && errno != 0 {
		err = os.NewSyscallError(name, errno)
	}
	if err != nil {
		return 0, err
	}
	return int(n), nil
}
