package queue

// Tag lets a search find a task by something that only some tasks have, at no cost to the others.
type Tag struct{ Hash, Seq int64 }

// TagHash is the hash under which tasks are found that have this value in this field.
func TagHash(field, value string) int64 { return digest(field, value) }

// The fields that are tagged. A label's value is "name:value".
const (
	BusinessKeyTag = "business_key"
	SerialKeyTag   = "serial_key"
	LabelTag       = "label"
	GroupTag       = "group"
	ScheduleTag    = "schedule"
)

func (s *Spec) hasTags() bool {
	return len(s.BusinessKey)+len(s.SerialKey)+len(s.Options.Group)+len(s.Options.Schedule)+len(s.Labels) > 0
}

func (s *Spec) appendTags(tags []*Tag) []*Tag {
	add := func(field, value string) {
		if value != "" {
			tags = append(tags, &Tag{TagHash(field, value), s.Seq})
		}
	}
	add(BusinessKeyTag, s.BusinessKey)
	add(SerialKeyTag, s.SerialKey)
	add(GroupTag, s.Options.Group)
	add(ScheduleTag, s.Options.Schedule)
	for name, value := range s.Labels {
		add(LabelTag, name+":"+value)
	}
	return tags
}
