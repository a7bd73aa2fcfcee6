package inbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
)

// entry is a checked event on its way through the inbox.
type entry struct {
	record
	event orbit.Event
	// ctx and result are those of the call that brought the event.
	ctx    context.Context
	result *Result
}

// admit checks all that can be checked without the database.
func (b *Inbox) admit(ctx context.Context, given orbit.Event, result *Result) (*entry, error) {
	event, digest, err := readEvent(ctx, given)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidEvent, err)
	}
	if !strings.HasSuffix(event.Source, "/queues/"+b.queue) || event.Data.Queue != "" && event.Data.Queue != b.queue {
		return nil, fmt.Errorf("%w: event %q has the source %.300q and the queue %.140q, and this inbox is for %q; check the subscription",
			ErrWrongQueue, event.ID, event.Source, event.Data.Queue, b.queue)
	}
	return &entry{record{event.Data.TaskID, event.Data.Version, event.ID, digest}, event, ctx, result}, nil
}

// readEvent takes an event from its bytes, so that the user's code sees exactly what the digest covers.
func readEvent(ctx context.Context, given orbit.Event) (event orbit.Event, digest string, err error) {
	raw, err := given.MarshalJSON()
	if err != nil {
		return event, "", err
	}
	// A consumer has parsed the bytes of its delivery already.
	if delivery := orbit.DeliveryOf(ctx); delivery != nil && bytes.Equal(delivery.Event.Raw, raw) {
		event = delivery.Event
	} else if event, err = orbit.ParseEvent(raw); err != nil {
		return event, "", err
	}
	if err := errors.Join(checkIdentifier("id", event.ID), checkIdentifier("data.task_id", event.Data.TaskID)); err != nil {
		return event, "", err
	}
	if event.Data.Version < 1 || event.Time.UnixMicro() < 0 {
		return event, "", errors.New("it needs a time after 1970, and a data.version of at least 1")
	}
	digest, err = digestOf(raw, event.Time)
	return event, digest, err
}

// checkIdentifier refuses what a database would cut short, alter or fail a whole batch for.
func checkIdentifier(name, value string) error {
	if value == "" || len(value) > orbit.MaxKeyBytes || !utf8.ValidString(value) || strings.Contains(value, "\x00") {
		return fmt.Errorf("%s is %.40q; it must be 1 to %d bytes of UTF-8, with no NUL", name, value, orbit.MaxKeyBytes)
	}
	return nil
}

// digestOf hashes an event's canonical form, with its own time written in UTC. Times inside the
// result are the user's text, and stay as they are.
func digestOf(raw []byte, at time.Time) (string, error) {
	canonical, err := jsonx.Canonical(raw)
	if err != nil {
		return "", err
	}
	start, end, err := findMember(canonical, "time")
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(slices.Replace(canonical, start+1, end-1, at.UTC().AppendFormat(nil, time.RFC3339Nano)...))
	return hex.EncodeToString(sum[:]), nil
}

// findMember returns where the value of one of an object's own members lies.
func findMember(object []byte, name string) (start, end int, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowDuplicateNames(true))
	if _, err := decoder.ReadToken(); err != nil {
		return 0, 0, err
	}
	for {
		key, err := decoder.ReadValue()
		if err != nil {
			return 0, 0, err
		}
		found := string(key[1:len(key)-1]) == name
		if value, err := decoder.ReadValue(); err != nil || found {
			end = int(decoder.InputOffset())
			return end - len(value), end, err
		}
	}
}
