// Package quiet reads and writes Unix sockets without waking Go's monitor thread.
//
// An ordinary system call wakes that thread, in case the call should block. It then polls every 20 µs,
// and on busy cores each poll interrupts a worker. Calls on these sockets never block, so they need no watching.
package quiet

import (
	"net"
	"syscall"
)

// Conn is a stream socket. Only one goroutine at a time may write to it.
type Conn struct {
	net.Conn
	raw syscall.RawConn
}

// Wrap takes over a socket.
func Wrap(socket *net.UnixConn) *Conn {
	raw, _ := socket.SyscallConn() // It fails only for a socket that was never opened.
	return &Conn{Conn: socket, raw: raw}
}
