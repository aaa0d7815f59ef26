package agent

import (
	"errors"
	"time"
)

const commandLifetime = 30 * time.Second

// ErrStale means that the person who asked may have walked away.
var ErrStale = errors.New("command has expired")

// OpenCommand asks the station to release one door.
type OpenCommand struct {
	ID       string
	Door     int
	IssuedAt time.Time
}

// Doors carries out remote openings.
type Doors struct {
	Release func(door int) error
	done    map[string]time.Time
}

// Open releases a door once, however often the broker delivers the command.
func (d *Doors) Open(command OpenCommand, now time.Time) error {
	if now.Sub(command.IssuedAt) > commandLifetime {
		return ErrStale
	}
	if _, seen := d.done[command.ID]; seen {
		return nil
	}
	if err := d.Release(command.Door); err != nil {
		return err
	}
	d.remember(command, now)
	return nil
}

// remember also forgets commands that are too old to be accepted again.
func (d *Doors) remember(command OpenCommand, now time.Time) {
	if d.done == nil {
		d.done = map[string]time.Time{}
	}
	for id, issuedAt := range d.done {
		if now.Sub(issuedAt) > commandLifetime {
			delete(d.done, id)
		}
	}
	d.done[command.ID] = command.IssuedAt
}
