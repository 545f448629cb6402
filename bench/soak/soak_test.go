package main

import (
	"testing"
	"time"
)

func TestShortSoak(t *testing.T) {
	if err := soak(t.Context(), plan{seed: 1, rows: 200_000, rounds: 1, pause: 300 * time.Millisecond}, t.Logf); err != nil {
		t.Fatal(err)
	}
}
