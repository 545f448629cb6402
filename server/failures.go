package server

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"go.uber.org/zap"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	udfgatev1 "github.com/udfgate/udfgate/proto/udfgate/v1"
	"github.com/udfgate/udfgate/workerpool"
)

const (
	// For each function, and each kind of error, so that a flood of one does not hide another.
	loggedFailuresPerSecond = 1
	loggedFailureBurst      = 10
	keptFailures            = 20
)

// failureLog logs failed rows and calls at a readable rate, and says how many it left out.
type failureLog struct {
	log       *zap.Logger
	logValues bool

	mu     sync.Mutex
	topics map[failureTopic]*topicState
	kept   []*udfgatev1.LoggedFailure
}

type failureTopic struct {
	function string
	// kind is unspecified for the failure of a whole call.
	kind udfgatev1.ErrorKind
}

type topicState struct {
	limiter *rate.Limiter
	leftOut int
}

func newFailureLog(log *zap.Logger, logValues bool) *failureLog {
	return &failureLog{log: log, logValues: logValues, topics: map[failureTopic]*topicState{}}
}

// allow counts so many failures of one topic, and says how many of them to log.
func (l *failureLog) allow(topic failureTopic, failures int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := l.topics[topic]
	if state == nil {
		state = &topicState{limiter: rate.NewLimiter(loggedFailuresPerSecond, loggedFailureBurst)}
		l.topics[topic] = state
	}
	allowed := 0
	for allowed < failures && state.limiter.Allow() {
		allowed++
	}
	state.leftOut += failures - allowed
	return allowed
}

func (l *failureLog) logRows(function string, input arrow.RecordBatch, failures []workerpool.Failure) {
	for len(failures) > 0 {
		kind := failures[0].Kind
		run := slices.IndexFunc(failures, func(f workerpool.Failure) bool { return f.Kind != kind })
		if run < 0 {
			run = len(failures)
		}
		for _, failure := range failures[:l.allow(failureTopic{function, kind}, run)] {
			l.logRow(function, input, failure)
		}
		failures = failures[run:]
	}
}

func (l *failureLog) logRow(function string, input arrow.RecordBatch, failure workerpool.Failure) {
	message := failure.Message
	fromUser := failure.Kind == udfgatev1.ErrorKind_ERROR_KIND_EXCEPTION || failure.Kind == udfgatev1.ErrorKind_ERROR_KIND_CONVERSION
	if fromUser && !l.logValues {
		message = redact(message, input, failure.Row)
	}
	l.log.Warn("row failed", zap.String("function", function), zap.String("kind", kindLabel(failure.Kind)),
		zap.String("error", message), zap.String("traceback", failure.Traceback))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kept = append(l.kept[max(0, len(l.kept)+1-keptFailures):], &udfgatev1.LoggedFailure{
		Time: timestamppb.Now(), Function: function, Kind: failure.Kind, Message: message, Traceback: failure.Traceback,
	})
}

// logCall logs the error that a stream ends with, and passes it on.
func (l *failureLog) logCall(function string, err error) error {
	if err == nil || errors.Is(err, errStopping) {
		return err
	}
	known := toStatus(err)
	if code := known.Code(); code == codes.Canceled || code == codes.DeadlineExceeded || l.allow(failureTopic{function: function}, 1) == 0 {
		return err
	}
	// A failed row's message may hold its values, and has been logged without them.
	message, _, _ := strings.Cut(known.Message(), rowFailedMark)
	l.log.Warn("call failed", zap.String("function", function), zap.Stringer("code", known.Code()), zap.String("error", message))
	return err
}

func (l *failureLog) reportLeftOut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for topic, state := range l.topics {
		if state.leftOut > 0 {
			l.log.Warn("more failures were left out of the log",
				zap.String("function", topic.function), zap.String("kind", kindLabel(topic.kind)), zap.Int("count", state.leftOut))
			state.leftOut = 0
		}
	}
}

func (l *failureLog) latest() []*udfgatev1.LoggedFailure {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.kept)
}

func kindLabel(kind udfgatev1.ErrorKind) string {
	if kind == udfgatev1.ErrorKind_ERROR_KIND_UNSPECIFIED {
		return "call"
	}
	return strings.ToLower(strings.TrimPrefix(kind.String(), "ERROR_KIND_"))
}
