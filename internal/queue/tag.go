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

// TroubleTag is on each unfinished task that has had an error, or was handed back for want of a handler.
var TroubleTag = TagHash("trouble", "")

func (s *State) tagTrouble(item *Item) {
	if !item.Troubled && (item.Error != "" || item.Bounces > 0) {
		item.Troubled = true
		s.troubles.put(&Tag{TroubleTag, item.Seq})
	}
}

func (s *State) untagTrouble(item *Item) {
	if item.Troubled {
		// Unless this turn has put it there, it is stored.
		s.troubles.remove(s.troubles.adopt(&Tag{TroubleTag, item.Seq}))
	}
}
