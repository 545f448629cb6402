package server

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	admissionBytes = 48 << 20
	// A stream reads ahead of its answers up to its own limit, and only within the first part of the
	// whole, so that streams which hold nothing find room.
	streamAheadBytes = 16 << 20
	readAheadBytes   = 24 << 20
	// These are let in whatever else is held, so that no flood shuts out a small call or another function.
	smallMessageBytes  = 64 << 10
	functionFloorBytes = 4 << 20
	// A caller that holds room and moves no data for this long is cut off if others need the room.
	maxStallTime = 30 * time.Second
)

// admission bounds the bytes of accepted, unanswered input. Waiting for it is what slows a caller.
// A message larger than a bound is let in when it would be alone there.
type admission struct {
	mu         sync.Mutex
	held       int64
	byFunction map[string]int64
	holders    map[*account]bool
	waiters    []*waiter
}

// An account is one stream's share. One goroutine at a time acquires for it.
type account struct {
	admission *admission
	function  string // fixed while anything is held
	caller    *caller
	held      int64 // guarded by admission.mu
}

// caller tells for how long a stream has been waiting on its peer.
type caller struct {
	// Unix nanoseconds, or zero.
	readingSince, sendingSince atomic.Int64
	evict                      func()
}

type waiter struct {
	account *account
	bytes   int64
	granted chan struct{}
}

func newAdmission() *admission {
	return &admission{byFunction: map[string]int64{}, holders: map[*account]bool{}}
}

func (a *admission) heldBytes() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held
}

func (c *account) acquire(ctx context.Context, bytes int64) error {
	a, w := c.admission, &waiter{account: c, bytes: bytes, granted: make(chan struct{})}
	a.mu.Lock()
	a.waiters = append(a.waiters, w)
	a.grant()
	a.mu.Unlock()
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := slices.Index(a.waiters, w); at >= 0 {
		a.waiters = slices.Delete(a.waiters, at, at+1)
	} else {
		c.add(-bytes)
	}
	a.grant()
	return ctx.Err()
}

func (c *account) release(bytes int64) {
	if bytes == 0 {
		return
	}
	c.admission.mu.Lock()
	defer c.admission.mu.Unlock()
	c.add(-bytes)
	c.admission.grant()
}

// add needs admission.mu.
func (c *account) add(bytes int64) {
	a := c.admission
	c.held += bytes
	a.held += bytes
	if a.byFunction[c.function] += bytes; a.byFunction[c.function] == 0 {
		delete(a.byFunction, c.function)
	}
	if c.held > 0 {
		a.holders[c] = true
	} else {
		delete(a.holders, c)
	}
}

// grant lets in the waiters that fit, in order. Nothing but a guaranteed message passes a stream
// that holds nothing and waits, or a large message could wait for ever. It needs a.mu.
func (a *admission) grant() {
	blocked := false
	a.waiters = slices.DeleteFunc(a.waiters, func(w *waiter) bool {
		first, byFunction := w.account.held == 0, a.byFunction[w.account.function]
		var fits bool
		switch {
		case first && (w.bytes <= smallMessageBytes || byFunction == 0), byFunction+w.bytes <= functionFloorBytes:
			fits = true
		case first:
			fits = !blocked && a.held+w.bytes <= admissionBytes
			blocked = !fits
		default:
			fits = !blocked && w.account.held+w.bytes <= streamAheadBytes && a.held+w.bytes <= readAheadBytes
		}
		if fits {
			w.account.add(w.bytes)
			close(w.granted)
		}
		return fits
	})
}

// evictStalled ends the streams that keep room from others while they neither send nor read.
func (a *admission) evictStalled(now time.Time) {
	a.mu.Lock()
	var stalled []*caller
	if slices.ContainsFunc(a.waiters, func(w *waiter) bool { return w.account.held == 0 }) {
		for holder := range a.holders {
			since := cmp.Or(holder.caller.sendingSince.Load(), holder.caller.readingSince.Load())
			if since != 0 && now.Sub(time.Unix(0, since)) > maxStallTime {
				stalled = append(stalled, holder.caller)
			}
		}
	}
	a.mu.Unlock()
	for _, caller := range stalled {
		caller.evict()
	}
}
