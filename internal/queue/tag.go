package queue

import (
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit"
)

// Tag is something by which a search finds a task: a value in one of its fields, or in a label.
type Tag struct{ field, label, value string }

// Hash is the number under which the tag is stored.
func (t Tag) Hash() int64 { return digest(t.field, t.label, t.value) }

// Tags yields each tag of the task.
func (s *Spec) Tags(yield func(Tag) bool) {
	for _, tag := range [...]Tag{
		{field: "type", value: s.Type}, {field: "business_key", value: s.BusinessKey}, {field: "serial_key", value: s.SerialKey},
		{field: "group", value: s.Options.Group}, {field: "schedule", value: s.Options.Schedule},
	} {
		if tag.value != "" && !yield(tag) {
			return
		}
	}
	for name, value := range s.Labels {
		if !yield(Tag{"label", name, value}) {
			return
		}
	}
}

// FilterTags returns tags that a task needs to pass a filter.
func FilterTags(filter *orbit.TaskFilter) []Tag {
	like := Spec{
		Type: filter.Type, BusinessKey: filter.BusinessKey, SerialKey: filter.SerialKey, Labels: map[string]string{},
		Options: Options{Group: filter.Group, Schedule: filter.Schedule},
	}
	for _, label := range filter.Labels {
		name, value, _ := strings.Cut(label, ":")
		like.Labels[name] = value
	}
	return slices.Collect(like.Tags)
}

// Trouble is an unfinished task that has had an error, or was handed back for want of a handler.
type Trouble struct{ Seq int64 }

func (s *State) noteTrouble(item *Item) {
	if !item.Troubled && (item.Error != "" || item.Bounces > 0) {
		item.Troubled = true
		s.troubles.put(&Trouble{item.Seq})
	}
}

func (s *State) clearTrouble(item *Item) {
	if item.Troubled {
		// Unless this turn has put it there, it is stored.
		s.troubles.remove(s.troubles.adopt(&Trouble{item.Seq}))
	}
}
