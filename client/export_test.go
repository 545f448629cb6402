package client

import "time"

const MaxFlightsPerGateway = maxFlightsPerGateway

// WithQuickTimers shortens the waits that users have no need to set.
func WithQuickTimers(resolveEvery, streamLifetime time.Duration) Option {
	return func(s *settings) { s.resolveEvery, s.streamLifetime = resolveEvery, streamLifetime }
}

// Waiting counts the calls that are queued for a place in flight.
func (f *Func[In, Out]) Waiting() int { return f.calls.waiting() }

// Flying counts the batches of calls that are under way.
func (f *Func[In, Out]) Flying() int {
	f.calls.mutex.Lock()
	defer f.calls.mutex.Unlock()
	return f.calls.flying
}

// Idle says whether every place in flight and every stream is free.
func (f *Func[In, Out]) Idle() bool {
	f.calls.mutex.Lock()
	defer f.calls.mutex.Unlock()
	return f.calls.flying == 0 && f.calls.rowsFlying == 0 && len(f.binding.busy) == 0
}
