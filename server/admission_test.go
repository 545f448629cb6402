package server

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// ask starts to acquire, and gives a way to see whether the bytes have been granted.
func ask(t *testing.T, c *account, megabytes int64) (granted func() bool) {
	done := make(chan error, 1)
	go func() { done <- c.acquire(t.Context(), megabytes<<20) }()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		return len(done) == 1
	}
}

func streamsOf(a *admission, function string, count int) []*account {
	accounts := make([]*account, count)
	for i := range accounts {
		accounts[i] = &account{admission: a, function: function, caller: &caller{}}
	}
	return accounts
}

func TestAStreamReadsAheadOnlySoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := streamsOf(newAdmission(), "f", 2)
		first, second, third := ask(t, s[0], 8), ask(t, s[0], 8), ask(t, s[0], 1)
		if !first() || !second() || third() || !ask(t, s[1], 30)() {
			t.Fatal("only the stream that is 16 MiB ahead should wait")
		}
		s[1].release(30 << 20)
		if s[0].release(8 << 20); !third() {
			t.Fatal("it should go on once it has been answered")
		}
	})
}

func TestALargeMessageIsNotPassedForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission()
		s := streamsOf(a, "f", 4)
		ask(t, s[0], 10)
		large, later := ask(t, s[1], 60), ask(t, s[2], 10)
		if large() || later() {
			t.Fatal("both should wait")
		}
		if err := s[3].acquire(t.Context(), smallMessageBytes); err != nil || !ask(t, streamsOf(a, "other", 1)[0], 1)() {
			t.Fatal("a small message and another function should not")
		}
		s[3].release(smallMessageBytes)
		if s[0].release(10 << 20); !large() || later() {
			t.Fatal("the large one should be next, alone")
		}
	})
}

func TestACancelledWaitHoldsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission()
		s := streamsOf(a, "f", 2)
		ask(t, s[0], 48)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if s[1].acquire(ctx, 1<<20) == nil {
			t.Fatal("there is no room")
		}
		if s[0].release(48 << 20); a.heldBytes() != 0 {
			t.Fatalf("%d bytes are held", a.heldBytes())
		}
	})
}

func TestAStalledCallerIsCutOffOnlyWhenOthersWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission()
		s, evicted := streamsOf(a, "f", 2), 0
		s[0].caller.evict = func() { evicted++ }
		ask(t, s[0], 48)
		began := time.Now()
		s[0].caller.sendingSince.Store(began.UnixNano())
		a.evictStalled(began.Add(time.Hour))
		ask(t, s[1], 1)
		a.evictStalled(began.Add(maxStallTime))
		if evicted != 0 {
			t.Fatal("it was cut off too soon")
		}
		if a.evictStalled(began.Add(maxStallTime + time.Second)); evicted != 1 {
			t.Fatal("it was not cut off")
		}
	})
}
