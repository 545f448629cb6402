//go:build !linux

package quiet

import "net"

// WritePieces writes all the pieces, and may change the list.
func (c *Conn) WritePieces(pieces net.Buffers) (int64, error) { return pieces.WriteTo(c.Conn) }
