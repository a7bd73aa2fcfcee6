package queue

// Generated idempotency keys rise with time. The header holds the highest that is stored, and the
// state remembers those that it has stored since, so most are known to be new without a read.

// recentKeys is every stored key of the generated shape that is above floor.
type recentKeys struct {
	floor        string
	young, older map[string]struct{}
	// olderTop is the highest key when the older ones were last added to.
	olderTop string
}

// keysPerGeneration is well above how far concurrent submitters get out of order.
const keysPerGeneration = 8192

// looksGenerated keeps users' own keys from raising the floor above those that are generated.
func looksGenerated(key string) bool { return len(key) == 32 && key[0] <= '1' }

func (r *recentKeys) knownNew(key string) bool {
	if !looksGenerated(key) || key <= r.floor {
		return false
	}
	_, young := r.young[key]
	_, older := r.older[key]
	return !young && !older
}

func (s *State) noteKey(key string) {
	if !looksGenerated(key) {
		return
	}
	r := &s.recent
	if r.young == nil {
		r.young = map[string]struct{}{}
	}
	r.young[key], s.TopKey = struct{}{}, max(s.TopKey, key)
	if len(r.young) == keysPerGeneration {
		clear(r.older)
		r.floor, r.olderTop, r.young, r.older = max(r.floor, r.olderTop), s.TopKey, r.older, r.young
	}
}

// specsByKey reads the tasks of those keys that may be stored.
func (s *State) specsByKey(source Source, keys []string) ([]*Spec, error) {
	var doubtful []string
	for _, key := range keys {
		if !s.recent.knownNew(key) {
			doubtful = append(doubtful, key)
		}
	}
	return source.SpecsByKey(doubtful)
}
