package main

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// A flightClient is arrow-go's stock client, with a connection and a stream for each address. It knows
// nothing of udfgate.
type flightClient []*grpc.ClientConn

func newFlightClient(addresses ...string) (c flightClient, _ error) {
	for _, address := range addresses {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return nil, err
		}
		c = append(c, conn)
	}
	return c, nil
}

func (c flightClient) close() {
	for _, conn := range c {
		_ = conn.Close()
	}
}

// exchange sends count batches on each stream, going round the ones given, and shows each stream's
// answers to visit.
func (c flightClient) exchange(ctx context.Context, function string, batches []arrow.RecordBatch, count int, visit func(stream int, answer arrow.RecordBatch)) error {
	group, ctx := errgroup.WithContext(ctx)
	for number, conn := range c {
		stream, err := flight.NewFlightServiceClient(conn).DoExchange(ctx)
		if err != nil {
			return err
		}
		group.Go(func() error {
			writer := flight.NewRecordWriter(stream, ipc.WithSchema(batches[0].Schema()))
			writer.SetFlightDescriptor(&flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{function}})
			for i := range count {
				if err := writer.Write(batches[i%len(batches)]); errors.Is(err, io.EOF) {
					return nil // The reader gets the cause.
				} else if err != nil {
					return err
				}
			}
			return stream.CloseSend()
		})
		group.Go(func() error {
			reader, err := flight.NewRecordReader(stream)
			if err != nil {
				return err
			}
			defer reader.Release()
			for reader.Next() {
				visit(number, reader.RecordBatch())
			}
			return reader.Err()
		})
	}
	return group.Wait()
}
