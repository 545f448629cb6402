package workerpool

import (
	"testing"
	"time"

	"golang.org/x/time/rate"
)

func TestRestartsArePaced(t *testing.T) {
	p, now := &Pool{processes: 100, restarts: rate.NewLimiter(restartsPerSecond, restartBurst)}, time.Now()
	for _, step := range []struct {
		after time.Duration
		want  int
	}{{0, 30}, {time.Second, 0}, {4 * time.Second, 2}} {
		if got := p.dueStarts(now.Add(step.after)); got != step.want {
			t.Errorf("%d starts after %s, want %d", got, step.after, step.want)
		}
	}
}
