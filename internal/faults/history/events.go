package history

func (r *run) eventsArrive() {
	journal, deliveries := map[string]Event{}, map[string]string{}
	for _, event := range r.Journal {
		journal[event.ID] = event
	}
	for _, record := range r.each(Received) {
		if event, stored := journal[record.ID]; !stored || event.Digest != record.Digest {
			r.violate("event %s of %s arrived with bytes that the journal does not hold", record.ID, record.Name)
		}
		if earlier, seen := deliveries[record.ID]; seen && earlier != record.Key {
			r.violate("event %s came as delivery %s and as %s", record.ID, earlier, record.Key)
		}
		deliveries[record.ID] = record.Key
	}
	for _, event := range r.Journal {
		if _, seen := deliveries[event.ID]; !seen {
			r.violate("event %s never arrived", event.ID)
		}
	}
}

func (r *run) effectsHappenOnce() {
	for _, event := range r.Journal {
		if count := r.Ledger[event.ID]; count != 1 {
			r.violate("event %s was applied %d times", event.ID, count)
		}
	}
	if len(r.Ledger) > len(r.Journal) {
		r.violate("%d events were applied, but the journal has %d", len(r.Ledger), len(r.Journal))
	}
	orders, parked := map[string]int{}, map[string]int{}
	for _, name := range r.Orders {
		orders[name] = 1
	}
	for _, name := range r.Parked {
		parked[name]++
	}
	for _, record := range r.each(Committed) {
		if orders[record.Name] == 0 {
			r.violate("the commit of order %s was confirmed, but it is not stored", record.Name)
		}
	}
	for _, record := range r.each(Written) {
		if tasks := len(r.byName[record.Name]); tasks+parked[record.Name] != orders[record.Name] {
			r.violate("order %s committed %d times, and has %d tasks and %d parked rows", record.Name, orders[record.Name], tasks, parked[record.Name])
		}
	}
}
