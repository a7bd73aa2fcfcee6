package pades_test

import (
	"bytes"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

func TestLaterChangesAreClassified(t *testing.T) {
	plain := seal(t, build(form("")), flagged(), inField("A"))
	edit := func(num int, old, replacement string) string {
		return string(replace([]byte(latest(plain, num)), old, replacement))
	}
	annotated := func(annotation string) objects { return objects{3: edit(3, "8 0 R]", "8 0 R 90 0 R]"), 90: annotation} }
	for name, c := range map[string]struct {
		changed objects
		want    pades.Change
	}{
		"same again":       {objects{4: latest(plain, 4), 3: edit(3, "/Parent", "/Rotate 0 /Parent")}, pades.Timestamped},
		"metadata":         {objects{1: edit(1, "/Pages", "/Metadata 90 0 R /Pages"), 90: stream("")}, pades.Timestamped},
		"field filled":     {objects{8: priceField("999")}, pades.FormFilled},
		"comment":          {annotated("<< /Subtype /FreeText /Rect [0 0 99 99] >>"), pades.Annotated},
		"unsigned overlay": {annotated(signatureField("C", "")), pades.Annotated},
		"seal hidden":      {objects{6: edit(6, "/F 4", "/F 2")}, pades.Annotated},
		"text replaced":    {objects{4: stream("BT /F 12 Tf 100 700 Td (Pay 999) Tj ET")}, pades.ContentChanged},
		"text added":       {objects{3: edit(3, "4 0 R", "[4 0 R 90 0 R]"), 90: stream("")}, pades.ContentChanged},
		"font replaced":    {objects{5: edit(5, "Helvetica", "Symbol")}, pades.ContentChanged},
		"page cropped":     {objects{2: edit(2, "595 842", "595 500")}, pades.ContentChanged},
		"page added":       {objects{2: edit(2, "[3 0 R]", "[3 0 R 90 0 R]"), 90: "<< /Type /Page /Parent 2 0 R >>"}, pades.ContentChanged},
		"other pages":      {objects{1: edit(1, "/Pages 2", "/Pages 90"), 90: "<< /Type /Pages /Count 0 /Kids [] >>"}, pades.ContentChanged},
		"script added":     {objects{1: edit(1, "/Pages", "/OpenAction << /S /JavaScript /JS () >> /Pages")}, pades.ContentChanged},
		"field moved":      {objects{8: edit(8, "400 300 420", "700 300 720")}, pades.ContentChanged},
		"field removed":    {objects{1: edit(1, " 8 0 R]", "]")}, pades.ContentChanged},
		"picture replaced": {objects{10: stream("")}, pades.ContentChanged},
	} {
		t.Run(name, func(t *testing.T) {
			got := verify(t, revise(plain, c.changed), pades.VerifyOptions{}).Signatures[0]
			if !got.Intact || got.LaterChanges != c.want || got.Valid != (c.want != pades.ContentChanged) || got.MoreThanSigning != (c.want != pades.Timestamped) {
				t.Errorf("want %s, got %+v", c.want, got)
			}
		})
	}
}

func TestAnObjectThatWasMissingCannotBeFilledInLater(t *testing.T) {
	doc := build(onePage("", "/Contents [4 0 R 500 0 R]", nil))
	doc = revise(seal(t, doc, flagged(), pades.Options{}), objects{500: stream("BT /F 12 Tf 150 700 Td (000) Tj ET")})
	if got := verify(t, doc, pades.VerifyOptions{}).Signatures[0]; got.Valid || got.LaterChanges != pades.ContentChanged {
		t.Errorf("got %+v", got)
	}
}

func TestCertificationLimitsLaterChanges(t *testing.T) {
	for level, valid := range map[pades.Certification]bool{pades.AllowNoChanges: false, pades.AllowFormFilling: true} {
		doc := seal(t, build(form("")), flagged(), pades.Options{Certify: level})
		if report := verify(t, revise(doc, objects{8: priceField("999")}), pades.VerifyOptions{}); report.Valid != valid {
			t.Errorf("%s: got %+v", level, report)
		}
	}
}

func TestTheJudgesNoticeWhatVerifyNotices(t *testing.T) {
	t.Parallel()
	doc := seal(t, build(form("")), flagged(), inField("A"))
	if valid, output := validByPdfsig(t, replace(doc, "Pay 100", "Pay 999"), ""); valid != 0 {
		t.Error(output)
	}
	if lines, _ := pyHanko(t, revise(doc, objects{4: stream("")}), "--no-revocation-check"); len(lines) != 1 || acceptedByPyHanko(lines[0]) {
		t.Errorf("pyHanko says %q", lines)
	}
}

var contentsPattern = regexp.MustCompile(`/Contents <([0-9a-f]+)>`)

// signatureValue returns the first signature's CMS, with its padding.
func signatureValue(doc []byte) []byte {
	return must(hex.DecodeString(string(contentsPattern.FindSubmatch(doc)[1])))
}

func TestAlteringAnySignedByteIsNoticed(t *testing.T) {
	doc := seal(t, build(onePage("", "", nil)), flagged(), pades.Options{})
	gap := contentsPattern.FindSubmatchIndex(doc)
	for i := range doc {
		if i >= gap[2] && i < gap[3] {
			continue
		}
		altered := slices.Clone(doc)
		altered[i] ^= 1
		if report, err := pades.Verify(t.Context(), bytes.NewReader(altered), int64(len(altered)), pades.VerifyOptions{}); err == nil && report.Valid {
			t.Fatalf("byte %d was altered, and the file is valid", i)
		}
	}
	value := bytes.TrimRight(signatureValue(doc), "\x00")
	doc[gap[2]+2*len(value)-3] = map[bool]byte{true: '1', false: '0'}[doc[gap[2]+2*len(value)-3] == '0']
	if got := verify(t, doc, pades.VerifyOptions{}).Signatures[0]; got.Intact || !strings.Contains(got.Problem, "does not match its certificate") {
		t.Errorf("got %+v", got)
	}
}

func TestTrust(t *testing.T) {
	pki := testpki.New(t)
	doc := seal(t, sample.Contract(1), identityOf(pki.Issue("甲方有限公司", nil)), pades.Options{})
	for roots, want := range map[*x509.CertPool]bool{nil: false, testpki.New(t).Roots(): false, pki.Roots(): true} {
		got := verify(t, doc, pades.VerifyOptions{Roots: roots}).Signatures[0]
		if !got.Valid || got.Trusted != want || (got.TrustProblem == "") != want || got.Signer != "甲方有限公司" || got.Level != pades.LevelB {
			t.Errorf("got %+v", got)
		}
	}
	if pki.Requests() != 0 {
		t.Error("a server was contacted, and none was configured")
	}
}

func TestAFileWithNoSignatureIsNotValid(t *testing.T) {
	if got := string(must(json.Marshal(verify(t, sample.Contract(1), pades.VerifyOptions{})))); got != `{"valid":false,"signatures":[]}` {
		t.Error(got)
	}
}
