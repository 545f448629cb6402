package server

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// These limits take minutes or billions of rows to reach through a real stream.

func TestAReplacedVersionIsNotKeptForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, began := &version{}, time.Now()
		old.batches.Add(1)
		defer old.batches.Done()
		(&Server{stopped: context.Background()}).drain(old)
		if waited := time.Since(began); waited != 10*time.Minute {
			t.Errorf("it was kept for %s", waited)
		}
	})
}

func TestATableStreamEndsBeforeItsRowNumbersWrap(t *testing.T) {
	r := &batchReader{call: &call{givesRows: true}, rows: math.MaxInt32 - 1}
	if within, past := r.countRows(1), r.countRows(1); within != nil || status.Code(past) != codes.ResourceExhausted {
		t.Errorf("got %v and then %v", within, past)
	}
}
