package workerpool

import (
	"errors"
	"testing"
)

// Real processes reach these limits only after dozens of restarts, so the decisions are tested alone.

// deathsUntilGivenUp has one span of 100,000 rows lose worker after worker.
func deathsUntilGivenUp(t *testing.T, d death, divisible bool, row func(deaths int) int, want error) int {
	t.Helper()
	s := span{job: &Job{}, to: 100_000}
	for deaths := 1; deaths < 1000; deaths++ {
		if err := s.learn(d, row(deaths), divisible); errors.Is(err, want) {
			return deaths
		} else if err != nil {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	t.Fatal("the job was never given up")
	return 0
}

func TestWhenAJobIsGivenUp(t *testing.T) {
	noRow := func(int) int { return -1 }
	for name, test := range map[string]struct{ got, want int }{
		// The first death only makes the next run careful.
		"scattered poison rows":    {deathsUntilGivenUp(t, death{}, true, func(deaths int) int { return 1000 * deaths }, ErrCrashing), 1 + 64},
		"no row to blame":          {deathsUntilGivenUp(t, death{}, true, noRow, ErrCrashing), 25},
		"a call that can't be cut": {deathsUntilGivenUp(t, death{}, false, noRow, ErrCrashing), 4},
		"kills from outside":       {deathsUntilGivenUp(t, death{outside: true}, true, func(deaths int) int { return deaths }, ErrUnavailable), 25},
	} {
		if test.got != test.want {
			t.Errorf("%s: given up after %d deaths, want %d", name, test.got, test.want)
		}
	}
}

func TestARowIsBlamedForASIGKILLOnlyIfItRecurs(t *testing.T) {
	s := span{job: &Job{}, from: 10, to: 20}
	for kills := 1; kills <= 4; kills++ {
		if err := s.learn(death{outside: true}, 3, true); err != nil {
			t.Fatal(err)
		}
		if _, blamed := s.job.poison[13]; blamed != (kills == 4) {
			t.Fatalf("after %d kills, blamed is %v", kills, blamed)
		}
	}
}
