package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/udfgate/udfgate/bench/loadtest"
	"github.com/udfgate/udfgate/client"
)

const features, crowd = 20, 256

// A predictor makes one caller's requests.
type predictor func(ctx context.Context, row []float64) (float64, error)

// A modelRoute is one way to reach the model. Its connections end with the context.
type modelRoute struct {
	name    string
	connect func(ctx context.Context, caller int) (predictor, error)
}

// A modelRace has the rows that every route gets, and the bare model to check their answers by.
type modelRace struct {
	rows [][]float64
	bare bareModel
}

// compareWithModelServers sends one-row requests for a scikit-learn model to udfgate, mosec and MLServer.
// MLServer runs once for each core.
func compareWithModelServers(ctx context.Context) ([]outcome, error) {
	r, random := modelRace{rows: make([][]float64, crowd)}, rand.New(rand.NewPCG(1, 2))
	for i := range crowd * features {
		r.rows[i/features] = append(r.rows[i/features], random.NormFloat64())
	}
	file, remove, err := writeRows(crowd, func(i int) any { return map[string]any{"x": r.rows[i]} })
	if err != nil {
		return nil, err
	}
	defer remove()
	if r.bare, err = startBare("predict", file); err != nil {
		return nil, err
	}
	defer r.bare.stop()
	gateway, err := serveModels("predict", "predict_arrow")
	if err != nil {
		return nil, err
	}
	defer gateway.Stop()
	cores := runtime.NumCPU()
	mosecSettings := [][2]int{{1, 1}, {1, crowd / 2}, {cores, crowd / cores}, {cores, crowd / cores / 2}}
	mlserverBatches := []int{1, crowd / cores / 4, crowd / cores}
	mosec, stop, err := startModelServer("mosec", mosecSettings, func(s [2]int) string { return fmt.Sprint(s[0], "-", s[1]) })
	if err != nil {
		return nil, err
	}
	defer stop()
	var rest, grpc []string
	for range cores {
		addresses, stop, err := startModelServer("mlserver", mlserverBatches, func(size int) string { return fmt.Sprint(size) })
		if err != nil {
			return nil, err
		}
		defer stop()
		rest, grpc = append(rest, addresses[0]), append(grpc, addresses[1])
	}
	var unbatched, batched []modelRoute
	for i, settings := range mosecSettings {
		if route := mosecRoute(mosec[0], settings[0], settings[1]); i == 0 {
			unbatched = append(unbatched, route)
		} else {
			batched = append(batched, route)
		}
	}
	unbatched = append(unbatched, mlserverREST(rest, 1), mlserverGRPC(grpc, 1))
	for _, size := range mlserverBatches[1:] {
		batched = append(batched, mlserverREST(rest, size), mlserverGRPC(grpc, size))
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	alone := []modelRoute{udfgateRoute("pandas function", gateway.Address, "predict"), udfgateRoute("arrow function", gateway.Address, "predict_arrow")}
	var together []modelRoute
	for _, route := range alone {
		shared, err := route.connect(ctx, 0)
		if err != nil {
			return nil, err
		}
		together = append(together, modelRoute{"one Go client, " + route.name, func(context.Context, int) (predictor, error) { return shared, nil }})
	}
	together = append(together, udfgateRoute("a connection each, arrow function", gateway.Address, "predict_arrow"))
	lone, loneErr := r.lone(ctx, alone, unbatched)
	crowded, crowdErr := r.crowded(ctx, together, batched)
	return append(crowded, lone...), errors.Join(loneErr, crowdErr)
}

func startModelServer[Setting any](peer string, settings []Setting, spell func(Setting) string) (addresses []string, stop func(), _ error) {
	command := withModels(exec.Command(peerPython(peer), benchFile(peer+"/server.py")))
	command.Env = append(command.Env, "MOSEC_LOG_LEVEL=error")
	for _, setting := range settings {
		command.Args = append(command.Args, spell(setting))
	}
	list, stop, err := startPeer(command)
	return strings.Split(list, ","), stop, err
}

func udfgateRoute(name, address, function string) modelRoute {
	return modelRoute{name, func(ctx context.Context, _ int) (predictor, error) {
		c, err := client.New(address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = c.Close() })
		f, err := client.Bind[[]float64, float64](ctx, c, function)
		return f.Call, err
	}}
}

// open waits until a route serves, checks its answers, and connects the callers.
func (r modelRace) open(ctx context.Context, route modelRoute, callers int) (predictors []predictor, err error) {
	check := func() error {
		predict, err := route.connect(ctx, 0)
		answers := make([]float64, checkedRows)
		for i := 0; i < checkedRows && err == nil; i++ {
			answers[i], err = predict(ctx, r.rows[i])
		}
		if err == nil {
			err = r.bare.check(answers)
		}
		return err
	}
	deadline := time.Now().Add(30 * time.Second)
	for err = check(); err != nil && time.Now().Before(deadline); err = check() {
		time.Sleep(200 * time.Millisecond)
	}
	predictors = make([]predictor, callers)
	for i := 0; i < callers && err == nil; i++ {
		if predictors[i], err = route.connect(ctx, i); err == nil {
			// A gRPC client dials only when it is first used.
			_, err = predictors[i](ctx, r.rows[i])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", route.name, err)
	}
	return predictors, nil
}

func (r modelRace) lone(ctx context.Context, ours, peers []modelRoute) ([]outcome, error) {
	const work, unit = "A lone request", "µs over the bare model, at the median"
	if !chosen(work) {
		return nil, nil
	}
	contenders := []contender{{"the bare model", func() (float64, error) {
		r.bare.begin(1)
		_, microseconds, err := r.bare.finish()
		return microseconds, err
	}}}
	for _, route := range slices.Concat(ours, peers) {
		predictors, err := r.open(ctx, route, 1)
		if err != nil {
			return nil, err
		}
		contenders = append(contenders, contender{route.name, medianMicroseconds(func(number int64) error {
			_, err := predictors[0](ctx, r.rows[number%crowd])
			return err
		})})
	}
	scores, err := measure(work, "µs at the median", contenders)
	if err != nil {
		return nil, err
	}
	for _, s := range scores[1:] {
		for i := range s.figures {
			s.figures[i] -= median(scores[0].figures)
		}
	}
	return goal{unit: unit, lowerIsBetter: true, ratio: 0.5}.judge(work, scores[1:][:len(ours)], scores[1+len(ours):]), nil
}

// crowded judges the 99th percentile against the peer's setting that has the lowest.
func (r modelRace) crowded(ctx context.Context, ours, peers []modelRoute) ([]outcome, error) {
	work := fmt.Sprint(crowd, " callers")
	if !chosen(work) {
		return nil, nil
	}
	var contenders []contender
	tails := make([]score, len(ours)+len(peers))
	for i, route := range slices.Concat(ours, peers) {
		contenders = append(contenders, contender{route.name, func() (float64, error) {
			// Each round connects first, since MLServer closes a connection that is idle during the others'.
			ctx, disconnect := context.WithCancel(ctx)
			defer disconnect()
			predictors, err := r.open(ctx, route, crowd)
			if err != nil {
				return 0, err
			}
			round, err := loadtest.ClosedLoop(ctx, crowd, *roundTime, func(ctx context.Context, caller int) (int, error) {
				_, err := predictors[caller](ctx, r.rows[caller])
				return 1, err
			})
			tails[i] = score{route.name, append(tails[i].figures, 1000*round.Latency().P99)}
			return round.RowsPerSecond(), err
		}})
	}
	outcomes, err := race(work, goal{unit: "requests/s", ratio: 5}, contenders[:len(ours)], contenders[len(ours):])
	if err != nil {
		return nil, err
	}
	for i := range tails {
		const warmUpRounds = 1
		tails[i].figures = slices.Sorted(slices.Values(tails[i].figures[warmUpRounds:]))
		log.Printf("%s, %s: %s µs at p99", work, tails[i].name, tails[i])
	}
	return append(outcomes, goal{unit: "µs at p99", lowerIsBetter: true, ratio: 1}.judge(work, tails[:len(ours)], tails[len(ours):])...), nil
}
