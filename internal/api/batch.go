package api

import (
	"bytes"
	"encoding/json/jsontext"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// batchBody is a batch in which an item that cannot be decoded fails alone.
type batchBody struct {
	orbit.Batch
	unreadable map[int]*orbit.Error
}

// Salvage implements rest.Salvager.
func (b *batchBody) Salvage(data []byte) error {
	var loose struct {
		Tasks  []jsontext.Value `json:"tasks"`
		Atomic bool             `json:"atomic"`
	}
	if err := jsonx.DecodeOutline(data, &loose); err != nil {
		return err
	}
	if name := repeatedMember(data); name != "" {
		return orbit.CodeInvalid.Errorf("the field %.80q is given twice; keep one", name)
	}
	if err := queue.CheckCount("tasks", len(loose.Tasks)); err != nil {
		return err
	}
	b.Tasks, b.Atomic, b.unreadable = make([]orbit.TaskRequest, len(loose.Tasks)), loose.Atomic, map[int]*orbit.Error{}
	for i, item := range loose.Tasks {
		if err := jsonx.DecodeStrict(item, &b.Tasks[i]); err != nil {
			b.unreadable[i] = orbit.CodeInvalid.Errorf("%v", err)
		}
	}
	if len(b.unreadable) == 0 {
		// The fault is outside the items.
		return jsonx.DecodeStrict(data, &b.Batch)
	}
	return nil
}

// repeatedMember returns a name that a well-formed object has twice at its top level, or "".
func repeatedMember(object []byte) string {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	seen := map[string]bool{}
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; err = decoder.SkipValue() {
		name, _ := decoder.ReadToken()
		if seen[name.String()] {
			return name.String()
		}
		seen[name.String()] = true
	}
	return ""
}
