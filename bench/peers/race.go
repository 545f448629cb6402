package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"runtime"
	"slices"

	"github.com/dustin/go-humanize"
)

// A contender is one way to do a piece of work.
type contender struct {
	name string
	// measure does the work for about roundTime, and gives a figure.
	measure func() (float64, error)
}

// A goal says what a figure is and how udfgate's must compare with the best peer's.
type goal struct {
	unit string
	// lowerIsBetter makes ratio the most that udfgate's figure may be over the peer's, rather than the least.
	lowerIsBetter bool
	ratio         float64
	// limit, if it has figures, did only the part of the work that nobody can avoid.
	limit score
}

// A score is a contender's figures, in ascending order.
type score struct {
	name    string
	figures []float64
}

func median(sorted []float64) float64 { return sorted[len(sorted)/2] }

func (s score) String() string {
	rounded := func(figure float64) string { return humanize.CommafWithDigits(figure, 0) }
	return fmt.Sprintf("%s (%s to %s)", rounded(median(s.figures)), rounded(s.figures[0]), rounded(slices.Max(s.figures)))
}

// An outcome is a line of the table.
type outcome struct {
	work       string
	goal       goal
	ours, peer score
}

func (o outcome) ratio() float64 { return median(o.ours.figures) / median(o.peer.figures) }

func (o outcome) missed() bool {
	if o.goal.lowerIsBetter {
		return o.ratio() > o.goal.ratio
	}
	return o.ratio() < o.goal.ratio
}

// race sets each of ours against the best of the peers.
func race(work string, g goal, ours, peers []contender) ([]outcome, error) {
	scores, err := measure(work, g.unit, slices.Concat(ours, peers))
	if err != nil {
		return nil, err
	}
	return g.judge(work, scores[:len(ours)], scores[len(ours):]), nil
}

// measure takes the contenders in turn, so that a slow spell of the machine falls on them all, after
// one round of warm-up.
func measure(work, unit string, contenders []contender) ([]score, error) {
	scores := make([]score, len(contenders))
	for round := range 1 + *rounds {
		for i, c := range contenders {
			runtime.GC()
			figure, err := c.measure()
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", work, c.name, err)
			}
			if round > 0 {
				scores[i] = score{c.name, append(scores[i].figures, figure)}
			}
		}
	}
	for _, s := range scores {
		slices.Sort(s.figures)
		log.Printf("%s, %s: %s %s", work, s.name, s, unit)
	}
	return scores, nil
}

func (g goal) judge(work string, ours, peers []score) []outcome {
	best := slices.MaxFunc(peers, func(a, b score) int {
		if g.lowerIsBetter {
			a, b = b, a
		}
		return cmp.Compare(median(a.figures), median(b.figures))
	})
	outcomes := make([]outcome, len(ours))
	for i := range ours {
		outcomes[i] = outcome{work, g, ours[i], best}
	}
	return outcomes
}

func printTable(out io.Writer, outcomes []outcome) {
	fmt.Fprintf(out, "\nMedian and range of %d rounds, on %d cores.\n\n", *rounds, runtime.NumCPU())
	fmt.Fprintln(out, "| Work | Unit | udfgate | Peer | Ratio | Target | Limit |\n|---|---|---|---|---|---|---|")
	for _, o := range outcomes {
		bound, verdict, limit := "at least", "", ""
		if o.goal.lowerIsBetter {
			bound = "at most"
		}
		if o.missed() {
			verdict = ", missed"
		}
		if best := o.goal.limit; best.figures != nil {
			limit = fmt.Sprintf("%s: %.2fx", best.name, median(best.figures)/median(o.peer.figures))
		}
		fmt.Fprintf(out, "| %s, %s | %s | %s | %s: %s | %.2fx | %s %gx%s | %s |\n",
			o.work, o.ours.name, o.goal.unit, o.ours, o.peer.name, o.peer, o.ratio(), bound, o.goal.ratio, verdict, limit)
	}
}
