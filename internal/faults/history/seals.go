package history

func (r *run) aSealStays() {
	stored := map[string][]Seal{}
	for id, document := range r.Documents {
		if document.ValidSignatures != len(document.Seals) {
			r.violate("document %s has %d seals and %d valid signatures", id, len(document.Seals), document.ValidSignatures)
		}
		for _, seal := range document.Seals {
			if stored[seal.RequestID] = append(stored[seal.RequestID], seal); len(stored[seal.RequestID]) > 1 {
				r.violate("request %s sealed document %s again", seal.RequestID, id)
			}
		}
	}
	for _, kind := range []Kind{Sealed, Downloaded} {
		for _, record := range r.each(kind) {
			if seals := stored[record.Name]; len(seals) == 0 || seals[0] != (Seal{record.Name, record.Number, record.Digest}) {
				r.violate("seal %s was %s as revision %d of %s, and the document now has %v of it", record.Name, kind, record.Number, record.Key, seals)
			}
		}
	}
}
