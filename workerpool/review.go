package workerpool

import (
	"context"
	"slices"
	"time"

	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
)

// A worker can be broken and alive, as after a GPU fault: it raises for every row. So when rows keep
// raising, the reply is held while another worker tries one of them.

const (
	// The first failure of a streak may be the row that broke the worker, so it takes two.
	reviewStreak = 2
	// After a review finds the rows at fault, the same streak is left alone for this long.
	reviewInterval = time.Second
	// The held reply goes out as it is if no other worker is free for this long.
	reviewPatience = 2 * time.Second

	// With one process, a second opinion costs a new one, so it takes more and is rarer.
	loneReviewStreak   = 32
	loneReviewInterval = 10 * time.Minute
)

// A record is how one function has fared on one worker. It is guarded by pool.mu.
type record struct {
	streak       int // the latest rows that all raised
	hasSucceeded bool
	trustedUntil time.Time
	held         []heldReply
}

type heldReply struct {
	task  *task
	reply *reply
	// streakStart is the row of the reply from which all raised.
	streakStart int
}

// underReview needs pool.mu.
func (w *worker) underReview(f *Function) bool {
	r := w.records[f]
	return r != nil && len(r.held) > 0
}

// holdForReview reports whether it has taken charge of a reply. It needs pool.mu.
func (p *Pool) holdForReview(w *worker, t *task, r *reply) bool {
	rec := w.records[t.function]
	if rec == nil {
		rec = &record{}
		w.records[t.function] = rec
	}
	start := r.rows
	for _, failure := range slices.Backward(r.failures) {
		if failure.Row != start-1 || failure.Kind != udfgatev1.ErrorKind_ERROR_KIND_EXCEPTION {
			break
		}
		start--
	}
	if start > 0 {
		rec.streak, rec.hasSucceeded, rec.trustedUntil = 0, true, time.Time{}
	}
	wasHealthy := rec.streak == 0
	rec.streak += r.rows - start
	if first := t.spans[0]; start == r.rows || first.retried && wasHealthy || first.avoid != nil {
		return false
	}
	if len(rec.held) == 0 && !p.startReview(w, rec, t, r.rows-1) {
		return false
	}
	rec.held = append(rec.held, heldReply{t, r, start})
	return true
}

// startReview sends a row of a task to another worker, if the streak calls for it. It needs pool.mu.
func (p *Pool) startReview(w *worker, rec *record, t *task, row int) bool {
	now := time.Now()
	if rec.streak < reviewStreak || now.Before(rec.trustedUntil) {
		return false
	}
	patience := reviewPatience + 2*now.Sub(t.started)
	if p.processes == 1 {
		if rec.streak < loneReviewStreak && !t.spans[0].retried || !rec.hasSucceeded || now.Before(p.nextLoneReview) {
			return false
		}
		p.nextLoneReview = now.Add(loneReviewInterval)
		p.markStale(w, lostAsSuspect)
		patience += 3 * w.loadTime
	}
	job, row := t.locate(row)
	stream := t.function.newStream(t.shape)
	opinion := stream.submit(job.input.NewSlice(int64(row), int64(row+1)), w)
	p.background.Go(func() {
		defer stream.Close()
		ctx, cancel := context.WithTimeout(p.ctx, patience)
		defer cancel()
		part, err := opinion.Next(ctx)
		p.concludeReview(w, rec, err == nil && len(part.Failures) == 0)
	})
	return true
}

func (t *task) locate(row int) (*Job, int) {
	spans := t.spans
	for ; row >= spans[0].rows(); spans = spans[1:] {
		row -= spans[0].rows()
	}
	return spans[0].job, spans[0].from + row
}

func (p *Pool) concludeReview(w *worker, rec *record, broken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.dispatch()
	held := rec.held
	rec.held = nil
	if !broken {
		rec.trustedUntil = time.Now().Add(reviewInterval)
		for _, h := range held {
			requeue(h.task.deliver(h.reply, h.reply.rows))
		}
		return
	}
	p.nextLoneReview = time.Time{}
	p.retire(w, lostAsBroken)
	for _, h := range held {
		unit := h.task.shape.unit
		left := h.task.deliver(h.reply, h.streakStart/unit*unit)
		// The first of them may be what breaks workers, so it runs apart from the rest.
		first := left[0].between(left[0].from, min(left[0].from+unit, left[0].to))
		first.retried = true
		if left[0].from = first.to; left[0].rows() == 0 {
			left = left[1:]
		}
		requeue(append(left, first))
	}
}
