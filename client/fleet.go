package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
)

const (
	// How long a gateway that reported an outage is chosen only as a last resort.
	avoidFor = time.Second
	// The shortest time between two lookups during an outage.
	lookupPause = 250 * time.Millisecond
)

// A gateway is the connection to one target.
type gateway struct {
	target
	conn *grpc.ClientConn
	// retired is set once the target is no longer listed. Work under way there may finish.
	retired atomic.Bool

	// The fleet's mutex guards these.
	leases     int
	avoidUntil time.Time
}

// A fleet is the set of gateways. It has a connection of its own for each, where gRPC's balancers
// would spread only streams and not the batches on them.
type fleet struct {
	dial func(target) (*grpc.ClientConn, error)
	// found is closed after the first lookup.
	found chan struct{}
	nudge chan struct{}
	size  atomic.Int32

	// mutex guards what follows. Nothing under it waits for the network.
	mutex    sync.Mutex
	gateways []*gateway
	// missing says why the latest lookup may have left gateways out.
	missing error
	turn    int
}

func newFleet(dial func(target) (*grpc.ClientConn, error)) *fleet {
	return &fleet{dial: dial, found: make(chan struct{}), nudge: make(chan struct{}, 1)}
}

// follow keeps the fleet up to date until ctx ends.
func (f *fleet) follow(ctx context.Context, finder *finder, interval time.Duration) {
	f.update(finder.find(ctx))
	close(f.found)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(lookupPause, interval)):
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval - lookupPause):
		case <-f.nudge:
		}
		f.update(finder.find(ctx))
	}
}

func (f *fleet) lookAgain() {
	select {
	case f.nudge <- struct{}{}:
	default:
	}
}

func (f *fleet) update(targets []target, missing error) {
	f.mutex.Lock()
	var current []*gateway
	for _, t := range targets {
		isTarget := func(g *gateway) bool { return g.target == t }
		if slices.ContainsFunc(current, isTarget) {
			continue
		}
		if i := slices.IndexFunc(f.gateways, isTarget); i >= 0 {
			current = append(current, f.gateways[i])
			continue
		}
		conn, err := f.dial(t)
		if err != nil {
			missing = errors.Join(missing, err)
			continue
		}
		current = append(current, &gateway{target: t, conn: conn})
	}
	var unused []*gateway
	for _, g := range f.gateways {
		if !slices.Contains(current, g) {
			if g.retired.Store(true); g.leases == 0 {
				unused = append(unused, g)
			}
		}
	}
	f.gateways, f.missing = current, missing
	f.size.Store(int32(len(current)))
	f.mutex.Unlock()
	for _, g := range unused {
		_ = g.conn.Close()
	}
}

// count is how many gateways there are, but at least one.
func (f *fleet) count() int { return max(1, int(f.size.Load())) }

// lease picks the gateway with the least work under way, among those that look healthy if any do.
// Equals take turns.
func (f *fleet) lease(ctx context.Context, except map[*gateway]bool) (*gateway, *CallError) {
	if f.size.Load() == 0 {
		select {
		case <-f.found:
		case <-ctx.Done():
			return nil, contextError(ctx, nil)
		}
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	var best *gateway
	bestDoubt, bestAt := 0, 0
	for offset := range f.gateways {
		at := (f.turn + offset) % len(f.gateways)
		g, doubt := f.gateways[at], 0
		if len(f.gateways) > 1 {
			doubt = g.doubt()
		}
		if !except[g] && (best == nil || doubt < bestDoubt || (doubt == bestDoubt && g.leases < best.leases)) {
			best, bestDoubt, bestAt = g, doubt, at
		}
	}
	if best == nil {
		return nil, callErrorf(codes.Unavailable, "no gateway was found: %v", f.missing)
	}
	f.turn = bestAt + 1
	best.leases++
	return best, nil
}

// doubt ranks how likely a call is to fail there. The fleet's mutex is held.
func (g *gateway) doubt() int {
	switch state := g.conn.GetState(); {
	case state == connectivity.TransientFailure:
		return 3
	case state != connectivity.Ready:
		g.conn.Connect()
		return 2
	case time.Now().Before(g.avoidUntil):
		return 1
	}
	return 0
}

func (f *fleet) release(g *gateway, outage bool) {
	f.mutex.Lock()
	if g.leases--; outage {
		g.avoidUntil = time.Now().Add(avoidFor)
	}
	unused := g.leases == 0 && g.retired.Load()
	f.mutex.Unlock()
	if unused {
		_ = g.conn.Close()
	}
}

func (f *fleet) hasOtherThan(gateways map[*gateway]bool) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.ContainsFunc(f.gateways, func(g *gateway) bool { return !gateways[g] })
}

func (f *fleet) close() (err error) {
	f.mutex.Lock()
	gateways := f.gateways
	f.gateways = nil
	f.mutex.Unlock()
	for _, g := range gateways {
		err = errors.Join(err, g.conn.Close())
	}
	return err
}
