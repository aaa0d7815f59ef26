// Package agent runs on every station.
package agent

import (
	"context"
	"math/rand"
	"time"
)

const (
	firstDelay = 2 * time.Second
	maxDelay   = 5 * time.Minute
)

// Backoff is the pause before a connection attempt: a random time up to a ceiling that doubles.
// The randomness keeps the fleet from coming back all at once (INC-0042).
func Backoff(attempt int) time.Duration {
	ceiling := firstDelay
	for i := 0; i < attempt && ceiling < maxDelay; i++ {
		ceiling *= 2
	}
	if ceiling > maxDelay {
		ceiling = maxDelay
	}
	return time.Duration(rand.Int63n(int64(ceiling)))
}

// Reconnect dials the broker until it succeeds or the context ends.
func Reconnect(ctx context.Context, dial func(context.Context) error) error {
	for attempt := 0; ; attempt++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(Backoff(attempt)):
		}
		if dial(ctx) == nil {
			return nil
		}
	}
}
