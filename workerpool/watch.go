package workerpool

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
)

const (
	watchInterval = 50 * time.Millisecond
	// A worker cancels an async row at the timeout itself, and gets this long to say so.
	asyncGrace = time.Second
	// Shares of the room between a worker's size when loaded and its limit: it is replaced once it
	// has used the first, and a row that takes the second while passing the limit has run away.
	staleShare   = 0.75
	runawayShare = 0.25
)

// watch is what the supervisor has seen of a lane's current task.
type watch struct {
	progress   int64
	progressAt time.Time
	row        int
	seen       bool // whether an earlier pass saw this row, or this task if it is not careful
	// memoryBefore is the worker's size at the last pass before that row or task began.
	memoryBefore uint64
}

// watchWorkers kills workers that hang or run away, and recycles those that are due.
func (p *Pool) watchWorkers(now time.Time) {
	for _, w := range p.currentWorkers() {
		memory := privateBytes(w.process.cmd.Process.Pid)
		p.mu.Lock()
		for _, l := range w.lanes {
			if l.running != nil && w.verdict == nil {
				if verdict := p.judge(l, now, memory); verdict != nil {
					w.kill(*verdict)
				}
			}
		}
		w.memoryBytes = memory
		p.recycleIfDue(w)
		p.mu.Unlock()
	}
}

// judge gives the reason to kill a busy lane's worker, if there is one. It needs p.mu.
func (p *Pool) judge(l *lane, now time.Time, memory uint64) *death {
	w, t, seen := l.worker, l.running, &l.watch
	progress, row := w.process.progress(l.index)
	if !t.careful() {
		row = -1
	}
	if row != seen.row {
		seen.seen, seen.memoryBefore = false, w.memoryBytes
	}
	if progress != seen.progress || row != seen.row {
		seen.progress, seen.row, seen.progressAt = progress, row, now
	}
	sameRow := seen.seen
	seen.seen = true

	timeout := t.shape.settings.Timeout
	grace := timeBudget + 2*watchInterval
	if t.function.Signature.GetKind() == udfgatev1.Kind_KIND_ASYNC {
		grace += asyncGrace
	}
	if now.Sub(seen.progressAt) > timeout+grace {
		return &death{
			kind: udfgatev1.ErrorKind_ERROR_KIND_TIMEOUT, reason: lostToTimeout,
			message: fmt.Sprintf("TimeoutError: the call ran past the timeout of %s (--timeout)", timeout),
		}
	}
	ranAway := sameRow && memory > p.memoryLimit && memory > seen.memoryBefore+p.room(w, runawayShare)
	if ranAway || memory > 2*p.memoryLimit {
		return &death{
			kind: udfgatev1.ErrorKind_ERROR_KIND_MEMORY, reason: lostToMemory, blameless: !ranAway,
			message: fmt.Sprintf("MemoryError: the worker grew past its memory limit of %s (--memory-limit)", humanize.IBytes(p.memoryLimit)),
		}
	}
	return nil
}

func (p *Pool) room(w *worker, share float64) uint64 {
	return uint64(share * float64(p.memoryLimit-min(w.loadedBytes, p.memoryLimit)))
}

// recycleIfDue replaces workers one at a time, each serving until its replacement is open. It needs p.mu.
func (p *Pool) recycleIfDue(w *worker) {
	switch {
	case w.retiring:
	case w.memoryBytes > p.memoryLimit:
		p.retire(w, recycledForMemory)
		p.dispatch()
	case slices.ContainsFunc(p.workers, func(other *worker) bool { return other.stale != "" && !other.retiring }):
	case w.memoryBytes > w.loadedBytes+p.room(w, staleShare):
		p.markStale(w, recycledForMemory)
	case w.recycleAt > 0 && w.rows >= w.recycleAt:
		p.markStale(w, recycledForRows)
	}
}
