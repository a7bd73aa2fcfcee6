package pades_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// must returns a value that a test takes for granted.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	magenta = color.NRGBA{R: 255, B: 255, A: 255}
	cyan    = color.NRGBA{G: 255, B: 255, A: 255}
)

// flagPicture is magenta and twice as wide as high, with a cyan top left corner to show which way up it is.
func flagPicture() *image.NRGBA {
	picture := image.NewNRGBA(image.Rect(0, 0, 128, 64))
	draw.Draw(picture, picture.Rect, image.NewUniform(magenta), image.Point{}, draw.Src)
	draw.Draw(picture, image.Rect(0, 0, 32, 32), image.NewUniform(cyan), image.Point{}, draw.Src)
	picture.SetNRGBA(64, 40, color.NRGBA{})
	return picture
}

func imageOf(picture image.Image) *pades.Image {
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, picture); err != nil {
		panic(err)
	}
	return must(pades.ParseImage(encoded.Bytes()))
}

// flagged signs with the flag picture.
var flagged = sync.OnceValue(func() *pades.Identity {
	identity := must(pades.NewDemoIdentity())
	identity.Image = imageOf(flagPicture())
	return identity
})

func identityOf(credential testpki.Credential) *pades.Identity {
	return &pades.Identity{Signer: credential.Key, Chain: credential.Chain, Image: flagged().Image}
}

func placed(placements ...pades.Placement) pades.Options {
	return pades.Options{Placements: placements}
}

func at(page int, x, y, width float64) pades.Placement {
	return pades.Placement{Page: page, X: &x, Y: &y, Width: width}
}

func trySeal(t testing.TB, doc []byte, identity *pades.Identity, options pades.Options) (*pades.Result, error) {
	return pades.Sign(t.Context(), bytes.NewReader(doc), int64(len(doc)), identity, options)
}

func seal(t testing.TB, doc []byte, identity *pades.Identity, options pades.Options) []byte {
	t.Helper()
	result, err := trySeal(t, doc, identity, options)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(doc, result.Increment)
}

func refused(t testing.TB, doc []byte, options pades.Options, want pades.Reason) pades.Refusal {
	t.Helper()
	_, err := trySeal(t, doc, flagged(), options)
	return wantRefusal(t, err, want)
}

func wantRefusal(t testing.TB, err error, want pades.Reason) pades.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*pades.Refusal](err)
	if !ok || refusal.Reason != want {
		t.Fatalf("got %v, want the refusal %s", err, want)
	}
	return *refusal
}

func wantTemporary(t testing.TB, err error, mention string) {
	t.Helper()
	if _, isRefusal := errors.AsType[*pades.Refusal](err); err == nil || isRefusal || !strings.Contains(err.Error(), mention) {
		t.Fatalf("got %v, want a temporary error that mentions %q", err, mention)
	}
}

func verify(t testing.TB, doc []byte, options pades.VerifyOptions) *pades.Report {
	t.Helper()
	report, err := pades.Verify(t.Context(), bytes.NewReader(doc), int64(len(doc)), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func inspect(t testing.TB, doc []byte, password string) *pades.Info {
	t.Helper()
	info, err := pades.Inspect(t.Context(), bytes.NewReader(doc), int64(len(doc)), password)
	if err != nil {
		t.Fatal(err)
	}
	return info
}

// objects are the bodies of a file's objects by number. Number 1 is the catalog.
type objects map[int]string

func stream(content string) string {
	return fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(content), content)
}

// onePage is an A4 page with some text. More entries go into its catalog and its page.
func onePage(catalog, page string, more objects) objects {
	all := objects{
		1: "<< /Type /Catalog /Pages 2 0 R " + catalog + " >>",
		2: "<< /Type /Pages /Count 1 /Kids [3 0 R] /MediaBox [0 0 595 842] >>",
		3: "<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> " + page + " >>",
		4: stream("BT /F 12 Tf 100 700 Td (Pay 100) Tj ET"),
		5: "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
	}
	maps.Copy(all, more)
	return all
}

func signatureField(name, more string) string {
	return "<< /FT /Sig /T (" + name + ") /Type /Annot /Subtype /Widget /F 4 /P 3 0 R /Rect [100 100 300 300] " + more + " >>"
}

// form has the empty signature fields A and B, and the text field Price.
func form(moreForA string) objects {
	return onePage("/AcroForm << /Fields [6 0 R 7 0 R 8 0 R] /DA (/Helv 0 Tf 0 g) >>", "/Annots [6 0 R 7 0 R 8 0 R]", objects{
		6: signatureField("A", moreForA), 7: signatureField("B", ""), 8: priceField("100"),
	})
}

func priceField(value string) string {
	return "<< /FT /Tx /T (Price) /V (" + value + ") /Type /Annot /Subtype /Widget /P 3 0 R /Rect [100 400 300 420] >>"
}

func build(all objects) []byte { return revise([]byte("%PDF-1.7\n"), all) }

var trailerPattern = regexp.MustCompile(`(?s)^.*/Size (\d+).*startxref\n(\d+)`)

// revise appends an update, as another program would.
func revise(doc []byte, changed objects) []byte {
	out, table := slices.Clone(doc), "xref\n0 1\n0000000000 65535 f \n"
	size, previous := 0, ""
	if match := trailerPattern.FindSubmatch(doc); match != nil {
		size, previous = must(strconv.Atoi(string(match[1]))), "/Prev "+string(match[2])
	}
	for _, num := range slices.Sorted(maps.Keys(changed)) {
		table, size = table+fmt.Sprintf("%d 1\n%010d 00000 n \n", num, len(out)), max(size, num+1)
		out = fmt.Appendf(out, "%d 0 obj\n%s\nendobj\n", num, changed[num])
	}
	return fmt.Appendf(out, "%strailer\n<< /Root 1 0 R %s /Size %d >>\nstartxref\n%d\n%%%%EOF\n", table, previous, size, len(out))
}

// latest returns the newest body of an object.
func latest(doc []byte, num int) string {
	head := fmt.Sprintf("\n%d 0 obj\n", num)
	body, _, _ := strings.Cut(string(doc[bytes.LastIndex(doc, []byte(head))+len(head):]), "\nendobj")
	return body
}

func replace(doc []byte, old, replacement string) []byte {
	if !bytes.Contains(doc, []byte(old)) {
		panic("no " + old)
	}
	return bytes.Replace(doc, []byte(old), []byte(replacement), 1)
}

// sampleFile reads one of the public files that ORBIT_TEST_PDFS holds.
func sampleFile(t testing.TB, name string) []byte {
	t.Helper()
	folder := os.Getenv("ORBIT_TEST_PDFS")
	if folder == "" {
		testdb.Skip(t, "ORBIT_TEST_PDFS names no folder of sample PDFs")
	}
	return must(os.ReadFile(filepath.Join(folder, name)))
}
