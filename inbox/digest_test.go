package inbox_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

const (
	sampleResult = `{"n":9007199254740993,"f":1.50,"html":"<a href='x'>&é😀\u0000\n","time":"2026-03-01T12:00:00Z","｡":1,"😀":[true,null]}`
	sample       = `{"specversion":"1.0","id":"e1","source":"/orbit/apps/default/queues/billing","time":"2026-03-01T12:00:00.25Z",` +
		`"data":{"task_id":"t1","queue":"billing","version":3,"result":` + sampleResult + `}}`
)

// variant is the sample with one text replaced, and what the inbox makes of it once it has the sample.
type variant struct {
	name, old, new string
	refusal        error
}

var variants = []variant{
	{"the same", "", "", nil},
	{"key order", `"specversion":"1.0","id":"e1"`, `"id":"e1","specversion":"1.0"`, nil},
	{"key order in the result", `"n":9007199254740993,"f":1.50`, `"f":1.50,"n":9007199254740993`, nil},
	{"white space", `"data":{`, "\r\n\t\"data\" : { ", nil},
	{"time zone", "12:00:00.25Z", "20:00:00.250+08:00", nil},
	{"escapes", `<a href='x'>&é😀`, `\u003ca href='x'\u003E\u0026\u00e9\ud83d\ude00`, nil},
	{"escaped name", `"time":"2026-03-01T12:00:00.25Z"`, `"\u0074ime":"2026-03-01T07:00:00.25-05:00"`, nil},
	{"a large number", "9007199254740993", "9007199254740992", inbox.ErrConflict},
	{"a number's spelling", "1.50", "1.5", inbox.ErrConflict},
	{"a number as text", "1.50", `"1.50"`, inbox.ErrConflict},
	{"another instant", "00.25Z", "00.250001Z", inbox.ErrConflict},
	{"the zone of a time in the result", "12:00:00Z", "20:00:00+08:00", inbox.ErrConflict},
	{"an added field", `"id":"e1"`, `"id":"e1","extension":"x"`, inbox.ErrConflict},
	{"a duplicate key", `"id":"e1"`, `"id":"e1","id":"e1"`, inbox.ErrInvalidEvent},
	{"a duplicate key in the result", `"f":1.50`, `"f":1.50,"\u0066":1.50`, inbox.ErrInvalidEvent},
	{"invalid JSON", "]}}}", "]}}", inbox.ErrInvalidEvent},
	{"NaN", "1.50", "NaN", inbox.ErrInvalidEvent},
	{"trailing text", "]}}}", "]}}}{}", inbox.ErrInvalidEvent},
	{"invalid UTF-8", "é", "\xe9", inbox.ErrInvalidEvent},
	{"a lone surrogate", "é", `\ud83d`, inbox.ErrInvalidEvent},
	{"no id", `"id":"e1",`, "", inbox.ErrInvalidEvent},
	{"a long id", `"e1"`, `"` + strings.Repeat("e", 256) + `"`, inbox.ErrInvalidEvent},
	{"no time", `"time":"2026-03-01T12:00:00.25Z",`, "", inbox.ErrInvalidEvent},
	{"no version", `"version":3,`, "", inbox.ErrInvalidEvent},
	{"another queue", "queues/billing", "queues/mail", inbox.ErrWrongQueue},
}

func (v variant) raw() []byte { return []byte(strings.Replace(sample, v.old, v.new, 1)) }

func TestDigest(t *testing.T) {
	db, box := setUp(t, testdb.New(t, testdb.SQLite))
	_, err := box.Apply(t.Context(), orbit.Event{Raw: []byte(sample)}, func(_ context.Context, _ *sql.Tx, e orbit.Event) error {
		if string(e.Data.Result) != sampleResult || string(e.Raw) != sample {
			t.Errorf("the handler saw %s in %s", e.Data.Result, e.Raw)
		}
		return nil
	})
	must(t, err)
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			if !strings.Contains(sample, v.old) {
				t.Fatal("the variant changes nothing")
			}
			if e := (orbit.Event{Raw: v.raw()}); v.refusal == nil {
				expect(t, box, e, inbox.Duplicate)
			} else {
				expectError(t, box, e, v.refusal)
			}
		})
	}
	db.Expect("ledger", 0)
}
