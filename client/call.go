package client

import (
	"container/list"
	"context"
	"runtime"
	"sync"
	"time"
)

const (
	// Two batches of merged calls keep a gateway busy, since it shares each among its workers. More
	// would only be smaller.
	flightsPerGateway = 2
	// But a call does not wait longer than this behind slow batches, up to so many of them.
	patience             = 5 * time.Millisecond
	maxFlightsPerGateway = 32
)

// flightLimits gives how many batches of merged calls are under way before a call waits, and how many
// once it has waited too long.
func (b *binding) flightLimits() (usual, most int) {
	gateways := b.client.fleet.count()
	if b.signature.GetRowIndependent() {
		return flightsPerGateway * gateways, maxFlightsPerGateway * gateways
	}
	// Each batch is one Python call, so one more than the workers keeps them all busy.
	usual = (b.workers + 1) * gateways
	return usual, usual
}

// A callQueue holds the calls that found no room in flight.
type callQueue[In, Out any] struct {
	// mutex guards the queue, each waiter's flight and each flight's callers.
	mutex sync.Mutex
	// flying counts the batches under way, and rowsFlying their rows.
	flying, rowsFlying int
	waiters            list.List
	// overdue fires when the first waiter runs out of patience.
	overdue *time.Timer
}

type waiter[In, Out any] struct {
	row   In
	bytes int
	since time.Time
	// flight is nil while the waiter is queued.
	flight *sharedFlight[In, Out]
	// done is closed once the outcome is set.
	done  chan struct{}
	value Out
	err   error
}

// A sharedFlight is one batch of merged calls.
type sharedFlight[In, Out any] struct {
	waiters []*waiter[In, Out]
	// encoded is closed once the callers' rows are no longer read.
	encoded chan struct{}
	// The last caller to give up cancels the flight.
	callers int
	cancel  context.CancelFunc
}

// Call runs the function on one row. The error is a [*RowError] or a [*CallError].
//
// A call is sent at once while there is room in flight. Otherwise it joins the next batch with the
// other calls that are waiting, and a pandas or arrow function sees those rows together.
func (f *Func[In, Out]) Call(ctx context.Context, row In) (Out, error) {
	rows, q := []In{row}, &f.calls
	bytes := f.bytesOf(&rows[0])
	usual, _ := f.binding.flightLimits()
	q.mutex.Lock()
	if q.flying < usual {
		q.flying++
		q.rowsFlying++
		q.mutex.Unlock()
		defer f.dispatch(1)
		results := make([]Result[Out], 1)
		err := f.binding.run(ctx, 1, func(int) (request, error) { return f.prepare(rows, results) })
		return results[0].outcome(err)
	}
	w := &waiter[In, Out]{row: row, bytes: bytes, since: time.Now(), done: make(chan struct{})}
	place := q.waiters.PushBack(w)
	if q.waiters.Len() == 1 {
		f.dispatchAfter(patience)
	}
	q.mutex.Unlock()
	select {
	case <-w.done:
		return w.value, w.err
	case <-ctx.Done():
		q.abandon(place)
		return *new(Out), contextError(ctx, nil)
	}
}

// outcome puts the row's own error first, since that of a row that was never sent is final.
func (r Result[Out]) outcome(callErr error) (Out, error) {
	if r.Err != nil || callErr == nil {
		return r.Value, r.Err
	}
	return *new(Out), callErr
}

func (q *callQueue[In, Out]) abandon(place *list.Element) {
	q.mutex.Lock()
	flight := place.Value.(*waiter[In, Out]).flight
	if flight == nil {
		q.waiters.Remove(place)
		q.mutex.Unlock()
		return
	}
	if flight.callers--; flight.callers == 0 {
		flight.cancel()
	}
	q.mutex.Unlock()
	// The caller is free to change what its row refers to once Call returns.
	<-flight.encoded
}

// dispatch takes note of a flight that has landed, if it had rows, and sends whichever waiters may go.
func (f *Func[In, Out]) dispatch(landedRows int) {
	q := &f.calls
	usual, most := f.binding.flightLimits()
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.rowsFlying -= landedRows
	for q.flying -= min(landedRows, 1); q.waiters.Len() > 0 && q.flying < most; q.flying++ {
		if left := patience - time.Since(q.waiters.Front().Value.(*waiter[In, Out]).since); q.flying >= usual && left > 0 {
			f.dispatchAfter(left)
			return
		}
		// Without the even share, one flight could stay a single row while another carries all the rest.
		share := (q.rowsFlying + q.waiters.Len() + usual - 1) / usual
		ctx, flight := q.board(min(share, f.binding.limits.rows))
		go func() {
			f.fly(ctx, flight)
			q.letCallersReturn(len(flight.waiters))
			f.dispatch(len(flight.waiters))
		}()
	}
}

// letCallersReturn gives callers that were just answered the chance to queue their next rows, or the
// first of them would take the free flight alone. It waits for no one who is not ready to run.
func (q *callQueue[In, Out]) letCallersReturn(answered int) {
	for before, now := -1, q.waiting(); before < now && now < answered; before, now = now, q.waiting() {
		runtime.Gosched()
	}
}

func (q *callQueue[In, Out]) waiting() int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.waiters.Len()
}

// dispatchAfter needs the queue's mutex held.
func (f *Func[In, Out]) dispatchAfter(wait time.Duration) {
	if f.calls.overdue == nil {
		f.calls.overdue = time.AfterFunc(wait, func() { f.dispatch(0) })
	} else {
		f.calls.overdue.Reset(wait)
	}
}

// board takes the next batch of waiters. It needs the mutex held.
func (q *callQueue[In, Out]) board(maxRows int) (context.Context, *sharedFlight[In, Out]) {
	ctx, cancel := context.WithCancel(context.Background())
	flight := &sharedFlight[In, Out]{encoded: make(chan struct{}), cancel: cancel}
	for room := batchBytes; q.waiters.Len() > 0 && flight.callers < maxRows; flight.callers++ {
		w := q.waiters.Front().Value.(*waiter[In, Out])
		if room -= w.bytes; room < 0 && flight.callers > 0 {
			break
		}
		q.waiters.Remove(q.waiters.Front())
		w.flight, flight.waiters = flight, append(flight.waiters, w)
	}
	q.rowsFlying += flight.callers
	return ctx, flight
}

func (f *Func[In, Out]) fly(ctx context.Context, flight *sharedFlight[In, Out]) {
	defer flight.cancel()
	rows, results := make([]In, len(flight.waiters)), make([]Result[Out], len(flight.waiters))
	for i, w := range flight.waiters {
		rows[i] = w.row
	}
	merged, err := f.prepare(rows, results)
	close(flight.encoded)
	if err == nil {
		err = f.binding.run(ctx, 1, func(int) (request, error) { return merged, nil })
	}
	for i, w := range flight.waiters {
		w.value, w.err = results[i].outcome(err)
		close(w.done)
	}
}
