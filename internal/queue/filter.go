package queue

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
)

// CheckFilter checks a filter, and fills in the state that its other fields imply.
func CheckFilter(filter *orbit.TaskFilter) *orbit.Error {
	if filter.State != "" {
		if err := checkChoice("state", &filter.State, orbit.States()...); err != nil {
			return err
		}
	} else if filter.InReviewFor != 0 {
		filter.State = orbit.StateNeedsReview
	} else if filter.WaitingFor != "" {
		filter.State = orbit.StatePending
	}
	if len(filter.Labels) > orbit.MaxLabels {
		return orbit.CodeInvalid.Errorf("label is given %d times; the limit is %d", len(filter.Labels), orbit.MaxLabels)
	}
	for _, label := range filter.Labels {
		if !strings.Contains(label, ":") {
			return orbit.CodeInvalid.Errorf(`label is %.80q; write it as name:value, like "region:eu"`, label)
		}
	}
	if filter.WaitingFor != "" {
		if err := checkChoice("waiting_for", &filter.WaitingFor, orbit.Obstacles()...); err != nil {
			return err
		}
	}
	return checkDelay("in_review_for", &filter.InReviewFor)
}

// Matches reports whether the task passes a filter, apart from its queue and time of creation.
func (t *Task) Matches(filter *orbit.TaskFilter, now int64) bool {
	differs := func(wanted, actual string) bool { return wanted != "" && wanted != actual }
	lacks := func(label string) bool {
		name, wanted, _ := strings.Cut(label, ":")
		actual, ok := t.Spec.Labels[name]
		return !ok || actual != wanted
	}
	return !differs(string(filter.State), string(t.State())) && !differs(filter.Type, t.Spec.Type) &&
		!differs(filter.BusinessKey, t.Spec.BusinessKey) && !differs(filter.SerialKey, t.Spec.SerialKey) &&
		!differs(filter.Group, t.Spec.Options.Group) && !differs(filter.Schedule, t.Spec.Options.Schedule) &&
		!differs(string(filter.WaitingFor), string(t.obstacle)) && !slices.ContainsFunc(filter.Labels, lacks) &&
		(filter.InReviewFor == 0 || t.Item.Lane == HeldLane && now-t.Item.Rank >= micros(filter.InReviewFor)) &&
		(filter.Error == "" || strings.Contains(strings.ToLower(t.errorText()), strings.ToLower(filter.Error))) &&
		(filter.Cause == "" || filter.Cause == t.Cause())
}

var (
	particular = regexp.MustCompile(`"[^"]*"|[\w.:-]*\d[\w-]*`)
	statusCode = regexp.MustCompile(`^[1-5]\d\d$`)
)

// Cause is the first line of the task's error, without the names and numbers that differ from task to task.
func (t *Task) Cause() string {
	line, _, _ := strings.Cut(t.errorText(), "\n")
	return fmt.Sprintf("%.200s", particular.ReplaceAllStringFunc(line, func(found string) string {
		if statusCode.MatchString(found) {
			return found
		}
		return "…"
	}))
}
