package sealing

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/seal"
)

func TestLevelsAndRenewal(t *testing.T) {
	pki := testpki.New(t)
	w := newWorld(t, func(c *Config) { c.Authorities.TimestampURL, c.Roots = pki.TimestampURL, pki.Roots() })
	ctx, acme := t.Context(), pki.Issue("Acme", nil)
	must(w.admin.PutIdentity(ctx, "acme", keyOf(acme)))
	document := w.upload("d")
	at := func(level seal.Level, id string) seal.Request {
		wanted := requestBy("acme", id)
		wanted.Level = level
		return wanted
	}
	must(document.Seal(ctx, at("B-B", "plain")))
	if pki.Requests() > 0 {
		t.Error("a B-B seal contacted a server")
	}

	pki.Down(pki.TimestampURL)
	faults.Eventually(t, "a failed attempt", func() bool {
		got := w.http(adminToken, "POST", "/v1/documents/d/seals?wait=50ms", `{"request_id":"B-T","identity":"acme","level":"B-T"}`)
		w.want(got, 202, "task_id")
		return strings.Contains(got.body, "503")
	})
	pki.Down()
	for _, level := range []seal.Level{seal.LevelT, seal.LevelLT, seal.LevelLTA} {
		if made := must(document.Seal(ctx, at(level, string(level)))); made.Level != level {
			t.Errorf("asked for %s and got %s", level, made.Level)
		}
	}
	for range 2 {
		if renewed := must(document.Timestamp(ctx, seal.Change{RequestID: "2037"})); renewed.Revision != 5 || renewed.Kind != seal.TaskTimestamp {
			t.Errorf("%+v", renewed)
		}
	}
	w.want(w.http(adminToken, "POST", "/v1/documents/d/seals", `{"request_id":"2037","identity":"acme"}`), 409, "idempotency_conflict")

	evidence := must(document.Evidence(ctx, ""))
	var kinds []string
	for _, revision := range evidence.Revisions {
		for _, signature := range revision.Signatures {
			kinds = append(kinds, fmt.Sprint(revision.Revision.Revision, " ", signature.Kind, " ", signature.Trusted))
		}
	}
	if want := []string{"1 signature true", "2 signature true", "3 signature true", "4 signature true", "4 timestamp true", "5 timestamp true"}; !evidence.Valid || !slices.Equal(kinds, want) {
		t.Errorf("evidence has %q, want %q\n%+v", kinds, want, evidence)
	}
	if seals := must(document.Info(ctx)).Seals; len(seals) != 4 {
		t.Errorf("%d seals are listed", len(seals))
	}
	pki.Revoke(acme.Chain[0], time.Now().Add(-time.Minute))
	w.refused(errOf(w.upload("e").Seal(ctx, at(seal.LevelLT, "late"))), seal.ErrRefused, "certificate-revoked")
}

func TestBrokenSignatureIsStoredButNotSealed(t *testing.T) {
	w := newWorld(t)
	broken := bytes.Replace(w.wantSeals(w.upload("source", "a"), 1), []byte("Page 1 of 3"), []byte("Page 1 of 4"), 1)
	document := w.admin.Document("old")
	must(put(t.Context(), document, broken))
	w.refused(errOf(document.Seal(t.Context(), request("a"))), seal.ErrRefused, "existing-signature-invalid")
	if evidence := must(document.Evidence(t.Context(), "")); evidence.Valid || evidence.Revisions[0].Signatures[0].Intact {
		t.Errorf("%+v", evidence)
	}
}

func TestCertificateEncryptedIsStoredButNotSealed(t *testing.T) {
	w := newWorld(t)
	document := w.admin.Document("d")
	must(put(t.Context(), document, bytes.Replace(contract, []byte("trailer\n<<"), []byte("trailer\n<< /Encrypt << /Filter /Adobe.PubSec /V 4 >>"), 1)))
	w.refused(errOf(document.Seal(t.Context(), request("a"))), seal.ErrRefused, "certificate-encrypted")
}

func TestPlacementsOnManyPages(t *testing.T) {
	w := newWorld(t)
	document := w.upload("d", "earlier")
	wanted := request("a")
	wanted.Placements = []seal.Placement{{Pages: "1-2", X: new(50.0), Y: new(50.0), Width: 30}, {Edge: &seal.Edge{Side: "right"}}}
	made := must(document.Seal(t.Context(), wanted))
	if widgets := bytes.Count(w.wantSeals(document, 2)[made.Size-must(w.node.home.state(t.Context(), "d")).Revisions[2].Size:], []byte("/Widget")); widgets != 2+3 {
		t.Errorf("the seal has %d marks", widgets)
	}
}
