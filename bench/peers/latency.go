package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/udfgate/udfgate/client"
)

// compareLatency sets a lone Call, through the gateway to Python and back, against an echo on a gRPC
// stream between two Go processes. Both go over loopback TCP.
func compareLatency(ctx context.Context) ([]outcome, error) {
	gateway, err := startGateway("arrowudf/udfgate_functions.py")
	if err != nil {
		return nil, err
	}
	defer gateway.Stop()
	c, err := client.New(gateway.Address)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	scale, err := client.Bind[int64, int64](ctx, c, "scale")
	if err != nil {
		return nil, err
	}
	// Most callers have a context that can end, which costs a little more.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ours := contender{"Go client", medianMicroseconds(func(x int64) error {
		result, err := scale.Call(ctx, x)
		if err == nil && result != 3*x+1 {
			err = fmt.Errorf("scale(%d) gave %d", x, result)
		}
		return err
	})}
	var peers []contender
	for _, setting := range []string{defaultWindows, fixedWindows} {
		roundTrip, stop, err := startEcho(ctx, setting)
		if err != nil {
			return nil, err
		}
		defer stop()
		peers = append(peers, contender{"bare gRPC echo, " + setting, medianMicroseconds(roundTrip)})
	}
	return race("A lone one-row call", goal{unit: "µs at the median", lowerIsBetter: true, ratio: 5}, []contender{ours}, peers)
}

func medianMicroseconds(roundTrip func(number int64) error) func() (float64, error) {
	return func() (float64, error) {
		var times []float64
		for end := time.Now().Add(*roundTime); time.Now().Before(end); {
			started := time.Now()
			if err := roundTrip(int64(len(times))); err != nil {
				return 0, err
			}
			times = append(times, float64(time.Since(started))/float64(time.Microsecond))
		}
		slices.Sort(times)
		return median(times), nil
	}
}

const (
	echoVariable = "UDFGATE_BENCH_ECHO"
	// Fixed windows spare gRPC a ping with each round trip.
	defaultWindows, fixedWindows = "default settings", "fixed windows"
	windowBytes                  = 8 << 20
)

func startEcho(ctx context.Context, setting string) (roundTrip func(int64) error, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	command := exec.Command(self)
	command.Env = append(os.Environ(), echoVariable+"="+setting)
	address, stopServer, err := startPeer(command)
	if err != nil {
		return nil, nil, err
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}
	if setting == fixedWindows {
		options = append(options, grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(windowBytes))
	}
	conn, err := grpc.NewClient(address, options...)
	if err != nil {
		return nil, nil, err
	}
	stream, err := flight.NewFlightServiceClient(conn).DoExchange(ctx)
	// About the size of a batch of one row.
	message := &flight.FlightData{DataHeader: make([]byte, 136), DataBody: make([]byte, 8)}
	return func(int64) error {
		if err := stream.Send(message); err != nil {
			return err
		}
		_, err := stream.Recv()
		return err
	}, func() { _ = conn.Close(); stopServer() }, err
}

type echoServer struct{ flight.BaseFlightServer }

func (*echoServer) DoExchange(stream flight.FlightService_DoExchangeServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if err := stream.Send(message); err != nil {
			return err
		}
	}
}

// serveEchoIfAsked is the other process of startEcho.
func serveEchoIfAsked() bool {
	setting, asked := os.LookupEnv(echoVariable)
	if !asked {
		return false
	}
	var options []grpc.ServerOption
	if setting == fixedWindows {
		options = append(options, grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes))
	}
	server := grpc.NewServer(options...)
	flight.RegisterFlightServiceServer(server, new(echoServer))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	go func() { _ = server.Serve(listener) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
	return true
}
