package workerpool

import (
	"cmp"
	"fmt"
	"slices"

	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
)

// Everything in this file needs pool.mu.

// A function "keeps crashing" when one batch has this many poison rows, close together or in all.
const (
	maxPoisonRowsNearby = 8
	poisonNeighbourhood = 64
	maxPoisonRows       = 64
)

const (
	// A kill from outside may be the kernel's answer to a row, but rarely is.
	outsideKillsBeforeCareful = 2
	// maxBlamelessDeaths leaves room to halve a slice down to one row.
	maxBlamelessDeaths = 24
	// A call that cannot be cut is given up after this many.
	maxWholeCallDeaths = 3
)

// A death is how a worker's process ended.
type death struct {
	kind udfgatev1.ErrorKind
	// reason labels the restart in logs and metrics.
	reason string
	// message is the error of a row that is blamed.
	message string
	// stack is the process's last output, where Python dumps its stacks.
	stack string
	// outside means that someone else sent the signal.
	outside bool
	// blameless means that the row which was running is known not to be the cause.
	blameless bool
}

// settleDeath decides how to go on with the rows of a worker that died. row is the request's row
// that ran alone at the time, or -1.
func (p *Pool) settleDeath(t *task, d death, row int) {
	for _, s := range t.spans {
		if err := s.learn(d, row, t.shape.settings.RowIndependent); err != nil {
			s.job.fail(err)
		}
		s.job.stream.enqueue(s)
	}
}

// learn narrows the search for the row that kills workers, or gives the job up.
func (s *span) learn(d death, row int, divisible bool) error {
	s.deaths++
	located := s.careful && row >= 0 && row < s.rows()
	switch {
	case s.deaths > maxBlamelessDeaths && d.outside:
		return fmt.Errorf("%w: workers keep being killed from outside; if by the kernel, lower --workers or set --memory-limit", ErrUnavailable)
	case s.deaths > maxBlamelessDeaths:
		return fmt.Errorf("%w: %s", ErrCrashing, d.message)
	case !s.careful:
		s.careful = !d.outside || s.deaths >= outsideKillsBeforeCareful
	case d.outside && (!located || s.suspect != s.from+row+1):
		s.suspect = s.from + row + 1
	case located && !d.blameless:
		s.deaths = 0
		return s.job.blame(s.from+row, d)
	case divisible && s.rows() > 1:
		s.maxRows = s.rows() / 2
	case s.deaths > maxWholeCallDeaths:
		return fmt.Errorf("%w, with no one row to blame: %s", ErrCrashing, d.message)
	}
	return nil
}

func (j *Job) blame(row int, d death) error {
	if j.poison == nil {
		j.poison = map[int]Failure{}
	}
	_, again := j.poison[row]
	j.poison[row] = Failure{Row: row, Kind: d.kind, Message: d.message, Traceback: d.stack}
	nearby := j.poisonBetween(row-poisonNeighbourhood, row+poisonNeighbourhood)
	if again || len(nearby) >= maxPoisonRowsNearby || len(j.poison) >= maxPoisonRows {
		return fmt.Errorf("%w: %d rows of one batch each ended a worker; the last: %s", ErrCrashing, len(j.poison), d.message)
	}
	return nil
}

func (j *Job) poisonBetween(from, to int) []Failure {
	var found []Failure
	for row, failure := range j.poison {
		if from <= row && row < to {
			found = append(found, failure)
		}
	}
	slices.SortFunc(found, func(a, b Failure) int { return cmp.Compare(a.Row, b.Row) })
	return found
}
