package main

import (
	"context"
	"os/exec"
	"runtime"
	"slices"

	"github.com/udfgate/udfgate/client"
)

// The goal against arrow-udf at its best. Each workload has its own against a single server.
const targetAgainstBest = 2

// compareWithArrowUDF runs the function bodies in arrowudf/bodies.py under both servers, with a stream
// for each core. arrow-udf runs as its README has it, which is one process, and also at its best: a
// process for each core, and the better of its row and batch modes.
func compareWithArrowUDF(ctx context.Context) ([]outcome, error) {
	gateway, err := startGateway("arrowudf/udfgate_functions.py")
	if err != nil {
		return nil, err
	}
	defer gateway.Stop()
	var peerAddresses []string
	for range runtime.NumCPU() {
		address, stop, err := startPeer(exec.Command(peerPython("arrowudf"), benchFile("arrowudf/server.py")))
		if err != nil {
			return nil, err
		}
		defer stop()
		peerAddresses = append(peerAddresses, address)
	}
	var s servers
	if s.perCore, err = newFlightClient(peerAddresses...); err != nil {
		return nil, err
	}
	defer s.perCore.close()
	if s.single, err = newFlightClient(slices.Repeat(peerAddresses[:1], runtime.NumCPU())...); err != nil {
		return nil, err
	}
	defer s.single.close()
	if s.ours, err = newFlightClient(slices.Repeat([]string{gateway.Address}, runtime.NumCPU())...); err != nil {
		return nil, err
	}
	defer s.ours.close()
	if s.typed, err = client.New(gateway.Address); err != nil {
		return nil, err
	}
	defer s.typed.Close()

	var outcomes []outcome
	for _, compare := range []func(context.Context, servers) ([]outcome, error){
		workload[int64, *int64]{"Integer", "scale", 4, randomInteger, client.Bind[*int64, *int64]}.compare,
		workload[string, *string]{"String", "shout", 4, randomWords(2), client.Bind[*string, *string]}.compare,
		workload[string, *int64]{"JSON parsing", "user_id", 2, randomEvent, client.Bind[*string, *int64]}.compare,
		workload[string, []string]{"Table", "words", 4, randomWords(5), client.BindTable[*string, string]}.compare,
	} {
		more, err := compare(ctx, s)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, more...)
	}
	return outcomes, nil
}

type servers struct {
	ours, single, perCore flightClient
	typed                 *client.Client
}
