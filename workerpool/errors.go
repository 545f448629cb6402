package workerpool

import (
	"errors"
	"fmt"

	workerv1 "github.com/udfgate/udfgate/proto/udfgate/worker/v1"
)

// The ways in which a whole job fails. Only ErrUnavailable is worth retrying.
var (
	ErrUnavailable = errors.New("unavailable")
	ErrInvalid     = errors.New("invalid call")
	ErrTooLarge    = errors.New("too large")
	ErrCrashing    = errors.New("the function keeps crashing")
)

func refusalError(refusal *workerv1.Refusal) error {
	switch refusal.GetReason() {
	case workerv1.Refusal_REASON_INVALID:
		return fmt.Errorf("%w: %s", ErrInvalid, refusal.GetMessage())
	case workerv1.Refusal_REASON_UNAVAILABLE:
		return fmt.Errorf("%w: %s", ErrUnavailable, refusal.GetMessage())
	case workerv1.Refusal_REASON_TOO_LARGE:
		return fmt.Errorf("%w: %s", ErrTooLarge, refusal.GetMessage())
	default:
		return fmt.Errorf("fault in the worker: %s", refusal.GetMessage())
	}
}
