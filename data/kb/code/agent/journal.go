package agent

import "errors"

// ErrJournalFull means that the journal holds nothing but door events.
var ErrJournalFull = errors.New("journal is full")

// Entry is something that happened at the station.
type Entry struct {
	Sequence  uint64
	Telemetry bool
	Payload   []byte
}

// Journal holds entries, oldest first, until the platform has acknowledged them.
type Journal struct {
	Capacity int
	entries  []Entry
	last     uint64
}

// Append records an entry. At capacity it drops the oldest telemetry reading; door events are never dropped.
func (j *Journal) Append(payload []byte, telemetry bool) error {
	if len(j.entries) >= j.Capacity && !j.dropOldestTelemetry() {
		return ErrJournalFull
	}
	j.last++
	j.entries = append(j.entries, Entry{Sequence: j.last, Telemetry: telemetry, Payload: payload})
	return nil
}

func (j *Journal) dropOldestTelemetry() bool {
	for i, entry := range j.entries {
		if entry.Telemetry {
			j.entries = append(j.entries[:i], j.entries[i+1:]...)
			return true
		}
	}
	return false
}

// Replay sends entries in order and stops at the first failure, so that the platform never sees them out of order.
func (j *Journal) Replay(send func(Entry) error) error {
	for len(j.entries) > 0 {
		if err := send(j.entries[0]); err != nil {
			return err
		}
		j.entries = j.entries[1:]
	}
	return nil
}
