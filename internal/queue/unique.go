package queue

// A unique key is a line that nobody waits in.

// uniqueHolder returns the unfinished task with a draft's unique key, and whether the draft takes its place.
func (s *State) uniqueHolder(draft *Draft) (holder *Item, replaces bool) {
	if draft.Options.UniqueKey == "" {
		return nil, false
	}
	line := s.uniques.lines.get(draft.Options.UniqueKey)
	if line == nil {
		return nil, false
	}
	holder = s.tasks.items.get(line.Holder)
	return holder, draft.debounce && holder.Attempt == 0
}

func (s *State) takeUniqueKey(spec *Spec) {
	if key := spec.Options.UniqueKey; key != "" {
		s.uniques.lines.put(&Line{Track: uniqueTrack, Key: key, Holder: spec.Seq, Floor: Never})
	}
}

func (s *State) freeUniqueKey(spec *Spec) {
	if key := spec.Options.UniqueKey; key != "" {
		s.uniques.lines.remove(s.uniques.lines.get(key))
	}
}
