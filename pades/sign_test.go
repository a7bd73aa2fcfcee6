package pades_test

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

func inField(name string) pades.Options { return placed(pades.Placement{Field: name}) }

func TestSealIsUprightWhereTheUserPointed(t *testing.T) {
	t.Parallel()
	for _, rotate := range []int{0, 90, 180, 270, -90, 450} {
		for _, geometry := range []string{"/CropBox [500 700 40 90]", "/MediaBox [-200 -100 300 400] /CropBox [-250 0 200 450] /UserUnit 1.5"} {
			doc := build(onePage("", fmt.Sprintf("/Rotate %d %s", rotate, geometry), nil))
			render(t, seal(t, doc, flagged(), placed(at(1, 60, 35, 48))), "", 1).wantFlag(t, 60, 35, 48)
		}
	}
}

func TestEachPageIsFoundInAnUnevenTree(t *testing.T) {
	t.Parallel()
	// The root has as many kids as pages, though object 20 holds two pages and object 21 none.
	for kids, pages := range map[string][]int{
		"3 0 R 6 0 R 7 0 R 8 0 R 9 0 R":   {3, 6, 7, 8, 9},
		"20 0 R 21 0 R 3 0 R 6 0 R 7 0 R": {8, 9, 3, 6, 7},
		"3 0 R 6 0 R 20 0 R 7 0 R 21 0 R": {3, 6, 8, 9, 7},
		"21 0 R 3 0 R 6 0 R 7 0 R 20 0 R": {3, 6, 7, 8, 9},
	} {
		all := onePage("", "", objects{
			2:  "<< /Type /Pages /Count 5 /Kids [" + kids + "] /MediaBox [0 0 595 842] >>",
			20: "<< /Type /Pages /Count 2 /Kids [8 0 R 9 0 R] >>", 21: "<< /Type /Pages /Count 0 /Kids [] >>",
		})
		all[6], all[7], all[8], all[9] = all[3], all[3], all[3], all[3]
		for i, object := range pages {
			if doc := seal(t, build(all), flagged(), placed(at(i+1, 50, 50, 20))); !strings.Contains(latest(doc, object), "/Annots") {
				t.Errorf("with the kids %s, the seal for page %d is not on object %d", kids, i+1, object)
			}
		}
	}
}

func TestSizesArePhysical(t *testing.T) {
	doc := build(onePage("", "/MediaBox [0 0 144 72] /Rotate 90 /UserUnit 2", nil))
	if got := inspect(t, doc, "").Pages[0]; got != (pades.PageSize{Width: 50.8, Height: 101.6}) {
		t.Errorf("the page is %v", got)
	}
}

func TestSealsWithNoPositionDoNotCoverEachOther(t *testing.T) {
	doc := seal(t, sample.Contract(1), flagged(), placed(pades.Placement{}))
	doc = seal(t, doc, flagged(), placed(pades.Placement{}))
	if got, want := render(t, doc, "", 1).extent(magenta), (box{113, 262, 195, 282}); !got.near(want, 1) {
		t.Errorf("the seals cover %.0f, want %.0f", got, want)
	}
}

func TestAFieldTakesOneSeal(t *testing.T) {
	t.Parallel()
	doc := build(form(""))
	field := inspect(t, doc, "").EmptyFields[0]
	doc = seal(t, doc, flagged(), inField("A"))
	render(t, doc, "", 1).wantFlag(t, field.X, field.Y, field.Width)
	for name, reason := range map[string]pades.Reason{"A": pades.FieldSigned, "Price": pades.NoSuchField, "b": pades.NoSuchField} {
		if refusal := refused(t, doc, inField(name), reason); !slices.Equal(refusal.Fields, []string{"B"}) || !strings.Contains(refusal.Error(), `["B"]`) {
			t.Errorf("the refusal is %+v", refusal)
		}
	}
	wantValid(t, seal(t, seal(t, doc, flagged(), inField("B")), flagged(), pades.Options{}), "", 3)
}

func TestNestedFieldWithAWidgetOfItsOwn(t *testing.T) {
	t.Parallel()
	doc := build(onePage("/AcroForm 6 0 R", "/Rotate 90 /Annots [9 0 R]", objects{
		6: "<< /Fields [7 0 R] >>", 7: "<< /T <FEFF753265B9> /FT /Sig /Kids [8 0 R] >>", 8: "<< /T (seal) /FT /Sig /Parent 7 0 R /Kids [9 0 R] >>",
		9: "<< /Type /Annot /Subtype /Widget /Parent 8 0 R /Rect [72 72 144 288] >>",
	}))
	doc = seal(t, seal(t, doc, flagged(), pades.Options{}), flagged(), inField("甲方.seal"))
	render(t, doc, "", 1).wantFlag(t, 63.5, 38.1, 50.8)
	if report := verify(t, doc, pades.VerifyOptions{}); !report.Valid || report.Signatures[0].MoreThanSigning {
		t.Errorf("the report is %+v", report)
	}
	if valid, output := validByPdfsig(t, doc, ""); valid != 2 {
		t.Error(output)
	}
}

func TestCertification(t *testing.T) {
	t.Parallel()
	certify := func(level pades.Certification) []byte {
		options := inField("A")
		options.Certify = level
		return seal(t, build(form("")), flagged(), options)
	}
	refused(t, certify(pades.AllowNoChanges), inField("B"), pades.CertifiedNoChanges)
	for _, level := range []pades.Certification{pades.AllowFormFilling, pades.AllowAnnotations} {
		doc := certify(level)
		refused(t, doc, placed(at(1, 50, 50, 20)), pades.CertifiedNeedsField)
		refused(t, doc, placed(pades.Placement{Edge: &pades.Edge{}}), pades.CertifiedNeedsField)
		refused(t, doc, pades.Options{Placements: inField("B").Placements, Certify: level}, pades.AlreadySigned)
		doc = seal(t, doc, flagged(), inField("B"))
		wantValid(t, doc, "", 2)
		if got := verify(t, doc, pades.VerifyOptions{}).Signatures[0].Certifies; got != level {
			t.Errorf("it certifies %q, want %q", got, level)
		}
	}
}

func TestFieldLocksTakeEffect(t *testing.T) {
	t.Parallel()
	locked := func(lock string) []byte { return seal(t, build(form("/Lock << "+lock+" >>")), flagged(), inField("A")) }
	for _, lock := range []string{"/Action /All", "/Action /Include /Fields [(B)]", "/Action /Exclude /Fields [(Price)]", "/Action /Include /Fields [] /P 1"} {
		refused(t, locked(lock), inField("B"), pades.Locked)
	}
	doc := locked("/Action /Include /Fields [(Price)]")
	wantValid(t, seal(t, doc, flagged(), inField("B")), "", 2)
	if report := verify(t, revise(doc, objects{8: priceField("999")}), pades.VerifyOptions{}); report.Valid {
		t.Error("a locked field was changed, and the file is valid")
	}
}

func TestPagesThatShareTheirAnnotationsGetOnlyTheirOwnSeal(t *testing.T) {
	doc := build(onePage("", "/Annots 6 0 R", objects{
		2: "<< /Type /Pages /Count 2 /Kids [3 0 R 7 0 R] /MediaBox [0 0 595 842] >>", 6: "[]", 7: "<< /Type /Page /Parent 2 0 R /Annots 6 0 R >>",
	}))
	if got := render(t, seal(t, doc, flagged(), placed(at(1, 50, 50, 20))), "", 2).extent(magenta); got != (box{}) {
		t.Errorf("page 2 has a seal at %v", got)
	}
}

func TestBadOptionsAreRefusedWithoutAFile(t *testing.T) {
	one := new(50.0)
	for name, options := range map[string]pades.Options{
		"level":             {Level: "B-X"},
		"no server":         {Level: pades.LevelLTA},
		"server":            {Authorities: pades.Authorities{TimestampURL: "tsa.example"}},
		"certification":     {Certify: "2"},
		"reason":            {Reason: "\xff"},
		"x alone":           placed(pades.Placement{X: one}),
		"width":             placed(pades.Placement{Width: math.NaN()}),
		"negative width":    placed(pades.Placement{Width: -4}),
		"field and page":    placed(pades.Placement{Field: "A", Page: 1}),
		"two fields":        placed(pades.Placement{Field: "A"}, pades.Placement{Field: "B"}),
		"page and pages":    placed(pades.Placement{Page: 1, Pages: "2"}),
		"backward range":    placed(pades.Placement{Pages: "3-1"}),
		"page zero":         placed(pades.Placement{Pages: "0-1"}),
		"words":             placed(pades.Placement{Pages: "1,two"}),
		"blank keyword":     placed(pades.Placement{Keyword: &pades.Keyword{Text: "\u3000"}}),
		"all and one":       placed(pades.Placement{Keyword: &pades.Keyword{Text: "a", All: true, Match: 2}}),
		"keyword and point": placed(pades.Placement{Keyword: &pades.Keyword{Text: "a"}, X: one, Y: one}),
		"side":              placed(pades.Placement{Edge: &pades.Edge{Side: "east"}}),
		"every page":        placed(pades.Placement{Edge: &pades.Edge{Every: 1}}),
		"across the edge":   placed(pades.Placement{Edge: &pades.Edge{}, X: one}),
	} {
		t.Run(name, func(t *testing.T) { wantRefusal(t, options.Check(), pades.InvalidOption) })
	}
}

func TestPositionsOffThePageAreRefused(t *testing.T) {
	doc := sample.Contract(2)
	for _, p := range []pades.Placement{at(1, 300, 50, 40), at(1, 50, -1, 40), at(1, 200, 50, 40), at(1, 100, 100, 400), at(1, math.NaN(), 50, 40), at(1, 0, 0, 0)} {
		refused(t, doc, placed(p), pades.OffPage)
	}
	for _, p := range []pades.Placement{{Page: 3}, {Page: -3}, {Page: math.MinInt}, {Pages: "2-3"}} {
		refused(t, doc, placed(p), pades.NoSuchPage)
	}
}

func TestTheImageIsEmbeddedOnce(t *testing.T) {
	t.Parallel()
	doc := sample.Contract(1)
	for i := range 4 {
		doc = seal(t, doc, must(pades.NewDemoIdentity()), placed(at(1, float64(30+45*i), 200, 40)))
	}
	if count := bytes.Count(doc, []byte("/DeviceRGB")); count != 1 {
		t.Errorf("the file has %d images", count)
	}
	doc = seal(t, doc, flagged(), placed(at(1, 50, 50, 40)))
	render(t, doc, "", 1).wantFlag(t, 50, 50, 40)
	wantValid(t, doc, "", 5)
}

func TestTextThatLooksLikeSyntaxStaysText(t *testing.T) {
	const reason = `) /Contents <0000> /ByteRange [0 0 0 0] \ %%EOF startxref 1 0 obj`
	doc := seal(t, seal(t, sample.Contract(1), flagged(), pades.Options{Reason: reason}), flagged(), pades.Options{Reason: "%%EOF 1 0 obj"})
	if report := verify(t, doc, pades.VerifyOptions{}); !report.Valid || report.Signatures[0].Reason != reason {
		t.Errorf("the report is %+v", report)
	}
}

type failingReader struct {
	io.ReaderAt
	left int
}

var errDisk = errors.New("the disk failed")

func (r *failingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.left--; r.left == -1 {
		return 0, errDisk
	}
	return r.ReaderAt.ReadAt(buffer, offset)
}

func TestAFailedReadIsNeverARefusal(t *testing.T) {
	whole := sample.Contract(40)
	for _, doc := range [][]byte{seal(t, whole, flagged(), placed(at(1, 50, 50, 20))), replace(whole, "xref", "xxxx")} {
		for calls := 0; ; calls++ {
			reader := &failingReader{bytes.NewReader(doc), calls}
			_, err := pades.Sign(t.Context(), reader, int64(len(doc)), flagged(), placed(at(-1, 50, 50, 20)))
			if reader.left >= 0 && err == nil {
				break
			}
			if !errors.Is(err, errDisk) {
				t.Fatalf("read %d failed, and the error is %v", calls, err)
			}
		}
	}
}

// wrongSigner is a key service that answers with another key.
type wrongSigner struct {
	crypto.Signer
	public crypto.PublicKey
}

func (s wrongSigner) Public() crypto.PublicKey { return s.public }

func TestASignatureThatDoesNotVerifyIsNotReported(t *testing.T) {
	identity := *flagged()
	identity.Signer = wrongSigner{must(pades.NewDemoIdentity()).Signer, identity.Signer.Public()}
	_, err := trySeal(t, sample.Contract(1), &identity, pades.Options{})
	wantRefusal(t, err, pades.UnsuitableIdentity)
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	doc := sample.Contract(1)
	if _, err := pades.Sign(ctx, bytes.NewReader(doc), int64(len(doc)), flagged(), pades.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

type countingReader struct {
	io.ReaderAt
	total int
}

func (r *countingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	r.total += len(buffer)
	return r.ReaderAt.ReadAt(buffer, offset)
}

func TestALargeFileIsStreamedOnceHoweverManySealsItHas(t *testing.T) {
	var large bytes.Buffer
	if err := sample.Write(&large, sample.Options{Padding: 16 << 20}); err != nil {
		t.Fatal(err)
	}
	doc := large.Bytes()
	for range 3 {
		doc = seal(t, doc, flagged(), pades.Options{})
	}
	var before, after runtime.MemStats
	reader := &countingReader{ReaderAt: bytes.NewReader(doc)}
	runtime.ReadMemStats(&before)
	must(pades.Sign(t.Context(), reader, int64(len(doc)), flagged(), placed(at(1, 50, 50, 20))))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 || reader.total > len(doc)+1<<20 {
		t.Errorf("for %d bytes it read %d and allocated %d", len(doc), reader.total, allocated)
	}
}

func BenchmarkSign(b *testing.B) {
	for _, pages := range []int{1, 100, 2000} {
		doc := sample.Contract(pages)
		for _, c := range []struct {
			name      string
			placement pades.Placement
		}{
			{"plain", at(-1, 50, 50, 40)},
			{"all-pages", pades.Placement{Pages: "all"}},
			{"edge", pades.Placement{Edge: &pades.Edge{}}},
			{"keyword", pades.Placement{Keyword: &pades.Keyword{Text: sample.PartyA}}},
		} {
			if pages == 1 && c.placement.Edge != nil {
				continue
			}
			b.Run(fmt.Sprintf("%s/%d", c.name, pages), func(b *testing.B) {
				seal(b, doc, flagged(), placed(c.placement))
				for b.Loop() {
					must(trySeal(b, doc, flagged(), placed(c.placement)))
				}
			})
		}
	}
}
