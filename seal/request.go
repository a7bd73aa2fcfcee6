package seal

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/orbit-tasks/orbit"
)

// Level is a PAdES baseline level.
type Level string

// Each level adds to the one before: a timestamp, revocation data, and a document timestamp over those.
const (
	LevelB   Level = "B-B"
	LevelT   Level = "B-T"
	LevelLT  Level = "B-LT"
	LevelLTA Level = "B-LTA"
)

// Change is what every request for a new revision has.
type Change struct {
	RequestID        string          `json:"request_id" doc:"The same id and content never makes a second revision."`
	ExpectedRevision *int            `json:"expected_revision,omitzero" doc:"Refuse the request if the document is at another revision."`
	Password         string          `json:"password,omitzero" doc:"Of an encrypted PDF. It is stored only encrypted, with the task."`
	BusinessKey      string          `json:"business_key,omitzero" doc:"Your own reference, for search and in events."`
	Metadata         json.RawMessage `json:"metadata,omitzero" doc:"Any JSON, kept with the revision's record."`
}

// Request asks for a seal.
type Request struct {
	Change
	Identity   string      `json:"identity,omitzero" doc:"demo by default, while it exists."`
	Placements []Placement `json:"placements,omitempty" doc:"With none, the seal is invisible."`
	Level      Level       `json:"level,omitzero" enum:"B-B,B-T,B-LT,B-LTA" doc:"The node's --level by default."`
	Certify    string      `json:"certify,omitzero" enum:"no-changes,form-filling,annotations" doc:"For the first seal only: what may still be changed."`
	Reason     string      `json:"reason,omitzero"`
	Location   string      `json:"location,omitzero"`
	Contact    string      `json:"contact,omitzero"`
}

// Placement says where a seal shows: at a point, in a field, by a keyword or across the pages' edges.
// Lengths are millimetres from the top left of the page as it is displayed.
type Placement struct {
	Page    int      `json:"page,omitzero" doc:"From 1, or from -1 for the last."`
	Pages   string   `json:"pages,omitzero" doc:"Several pages, like all or 1-3,7."`
	X       *float64 `json:"x,omitzero" doc:"Of the seal's centre."`
	Y       *float64 `json:"y,omitzero" doc:"Of the seal's centre."`
	Width   float64  `json:"width,omitzero"`
	Field   string   `json:"field,omitzero" doc:"An empty signature field."`
	Keyword *Keyword `json:"keyword,omitzero"`
	Edge    *Edge    `json:"edge,omitzero"`
}

// Keyword places a seal on a text in the document.
type Keyword struct {
	Text    string  `json:"text"`
	Match   int     `json:"match,omitzero" doc:"1 is the first, and -1 the last."`
	All     bool    `json:"all,omitzero"`
	OffsetX float64 `json:"offset_x,omitzero"`
	OffsetY float64 `json:"offset_y,omitzero"`
}

// Edge slices a seal across the edges of pages.
type Edge struct {
	Side  string `json:"side,omitzero" enum:"right,left,top,bottom"`
	Every int    `json:"every,omitzero" doc:"Start a new seal after this many pages."`
}

// Seal adds a seal, and returns its record once every later download will have it.
// After an error that matches [orbit.ErrOutcomeUnknown], or an ended context, repeat the same request.
func (d *Document) Seal(ctx context.Context, wanted Request) (*Revision, error) {
	return d.client.send[Revision](ctx, request{method: http.MethodPost, path: d.path + "/seals", query: orbit.Waiting{Wait: pollWait}, body: wanted})
}

// Timestamp adds a document timestamp, which renews the proof of all that came before it.
func (d *Document) Timestamp(ctx context.Context, wanted Change) (*Revision, error) {
	return d.client.send[Revision](ctx, request{method: http.MethodPost, path: d.path + "/timestamps", query: orbit.Waiting{Wait: pollWait}, body: wanted})
}
