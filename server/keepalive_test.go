package server_test

import (
	"net"
	"testing"
	"time"

	"golang.org/x/net/http2"
)

// gRPC's default is to drop a client at its third ping within five minutes. No gRPC client pings more
// often than every ten seconds, so this one speaks HTTP/2 itself, at the fastest pace allowed.
func TestF34KeepalivePingsAreWelcome(t *testing.T) {
	t.Parallel()
	g := serve(t, "testdata/plain.py", "--workers", "1")
	conn := must(net.Dial("tcp", g.Address))(t)
	defer conn.Close()
	must(conn.Write([]byte(http2.ClientPreface)))(t)
	framer := http2.NewFramer(conn, conn)
	check(t, framer.WriteSettings())
	for ping := range byte(5) {
		// The last follows at once, only to show that the connection outlived the one before.
		if ping > 0 && ping < 4 {
			time.Sleep(5 * time.Second)
		}
		check(t, framer.WritePing(false, [8]byte{ping}))
		for answered := false; !answered; {
			switch frame := must(framer.ReadFrame())(t).(type) {
			case *http2.GoAwayFrame:
				t.Fatalf("the gateway said %s", frame.DebugData())
			case *http2.PingFrame:
				answered = frame.IsAck()
			}
		}
	}
}
