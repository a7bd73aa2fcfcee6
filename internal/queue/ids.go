package queue

import (
	"strconv"
	"strings"

	"github.com/orbit-tasks/orbit"
)

// An id is a letter for its kind and a few numbers in base 36. The queue's id is the last of them.

func formatID(kind byte, numbers ...int64) string {
	id := append(make([]byte, 0, 64), kind)
	for _, number := range numbers {
		id = strconv.AppendInt(append(id, '-'), number, 36)
	}
	return string(id)
}

func parseID(id string, kind byte, numbers ...*int64) bool {
	rest, ok := strings.CutPrefix(id, string(rune(kind)))
	for _, number := range numbers {
		if !ok || !strings.HasPrefix(rest, "-") {
			return false
		}
		digits, _, _ := strings.Cut(rest[1:], "-")
		rest = rest[1+len(digits):]
		value, err := strconv.ParseInt(digits, 36, 64)
		// Each number has one spelling, so that two different ids never name one thing.
		ok = err == nil && digits[0] > '0' && digits == strings.ToLower(digits)
		*number = value
	}
	return ok && rest == ""
}

// TaskID names a task in a queue.
type TaskID struct{ Queue, Seq int64 }

func (id TaskID) String() string { return formatID('t', id.Seq, id.Queue) }

// taskIDText is a task's id, or "" for the number 0.
func taskIDText(queue, seq int64) string {
	if seq == 0 {
		return ""
	}
	return TaskID{queue, seq}.String()
}

// ParseTaskID reads a task's id.
func ParseTaskID(text string) (id TaskID, err *orbit.Error) {
	if !parseID(text, 't', &id.Seq, &id.Queue) {
		return id, NoTask(text)
	}
	return id, nil
}

// NoTask is the answer for a task that does not exist, or that belongs to another app.
func NoTask(id string) *orbit.Error {
	return orbit.CodeNotFound.Errorf("there is no task %.80q; check the id and the app. Ended tasks are deleted after their queue's retention", id)
}

// Receipt names one attempt of a task.
type Receipt struct {
	TaskID
	Fence int64
}

func (r Receipt) String() string { return formatID('r', r.Fence, r.Seq, r.Queue) }

// ParseReceipt reads the receipt of a task's lease.
func ParseReceipt(text string) (r Receipt, err *orbit.Error) {
	if !parseID(text, 'r', &r.Fence, &r.Seq, &r.Queue) {
		return r, badReceipt(text)
	}
	return r, nil
}

func badReceipt(text string) *orbit.Error {
	return orbit.CodeInvalid.Errorf("receipt %.80q was not issued by Orbit; send it exactly as it came", text)
}

// DeliveryID names one event in one subscription.
type DeliveryID struct{ Queue, Subscription, Seq int64 }

func (id DeliveryID) String() string { return formatID('d', id.Seq, id.Subscription, id.Queue) }

// ParseDeliveryID reads a delivery's id.
func ParseDeliveryID(text string) (id DeliveryID, err *orbit.Error) {
	if !parseID(text, 'd', &id.Seq, &id.Subscription, &id.Queue) {
		return id, NoDelivery(text)
	}
	return id, nil
}

// NoDelivery is the answer for a delivery that does not exist, or that belongs to another app.
func NoDelivery(id string) *orbit.Error {
	return orbit.CodeNotFound.Errorf("there is no delivery %.80q; check the id and the app. A delivery lasts as long as its event and subscription", id)
}

// DeliveryReceipt names one attempt of a delivery.
type DeliveryReceipt struct {
	DeliveryID
	Fence int64
}

func (r DeliveryReceipt) String() string {
	return formatID('a', r.Fence, r.Seq, r.Subscription, r.Queue)
}

// ParseDeliveryReceipt reads the receipt of a delivery.
func ParseDeliveryReceipt(text string) (r DeliveryReceipt, err *orbit.Error) {
	if !parseID(text, 'a', &r.Fence, &r.Seq, &r.Subscription, &r.Queue) {
		return r, badReceipt(text)
	}
	return r, nil
}

// Cursor is a place in a list that is ordered by one positive number.
func Cursor(number int64) string { return formatID('c', number) }

// ParseCursor reads a Cursor. An empty one is 0.
func ParseCursor(text string) (number int64, err *orbit.Error) {
	if text != "" && !parseID(text, 'c', &number) {
		return 0, BadCursor(text)
	}
	return number, nil
}

// BadCursor is the answer for a cursor that Orbit did not issue.
func BadCursor(text string) *orbit.Error {
	return orbit.CodeInvalid.Errorf("cursor %.80q is not the next_cursor of a page", text)
}
