package pades_test

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/pades"
)

func saved(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file.pdf")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// outside runs another program. Validators' exit codes say little, so callers read the output.
func outside(t testing.TB, program string, arguments ...string) (stdout, stderr string, status int) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testdb.Skip(t, program+" is not installed")
	}
	var out, complaints strings.Builder
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Stdout, command.Stderr = &out, &complaints
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), complaints.String(), command.ProcessState.ExitCode()
}

// validByPdfsig counts the fields whose signature pdfsig finds valid. It lists one for each widget.
func validByPdfsig(t testing.TB, doc []byte, password string) (valid int, output string) {
	t.Helper()
	output, _, _ = outside(t, "pdfsig", "-no-ocsp", "-nocert", "-opw", password, "-upw", password, saved(t, doc))
	ranges := map[string]bool{}
	for section := range strings.SplitSeq(output, "Signature #") {
		if _, rest, _ := strings.Cut(section, "Signed Ranges:"); strings.Contains(section, "Signature is Valid.") {
			covered, _, _ := strings.Cut(rest, "\n")
			ranges[covered] = true
		}
	}
	return len(ranges), output
}

// pyHanko returns a line for each signature.
func pyHanko(t testing.TB, doc []byte, arguments ...string) (lines []string, complaints string) {
	t.Helper()
	arguments = append(append([]string{"sign", "validate", "--no-strict-syntax"}, arguments...), saved(t, doc))
	output, complaints, _ := outside(t, "pyhanko", arguments...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), complaints
}

func acceptedByPyHanko(line string) bool {
	return strings.Contains(line, ":INTACT:") && !strings.Contains(line, "ILLEGAL") &&
		(strings.Contains(line, "UNTOUCHED") || strings.Contains(line, "ACCEPTABLE_MODIFICATIONS"))
}

func wantPyHanko(t testing.TB, doc []byte, password string, count int) {
	t.Helper()
	lines, complaints := pyHanko(t, doc, "--no-revocation-check", "--password", password)
	for _, line := range lines {
		if !acceptedByPyHanko(line) {
			count = -1
		}
	}
	if len(lines) != count {
		t.Errorf("pyHanko does not accept every signature: %q\n%s", lines, complaints[max(0, len(complaints)-1500):])
	}
}

func qpdfCheck(t testing.TB, doc []byte, password string) (status int, complaints string) {
	t.Helper()
	_, complaints, status = outside(t, "qpdf", "--check", "--password="+password, saved(t, doc))
	return status, complaints
}

// wantValid has Verify, pdfsig, qpdf and pyHanko judge a file with some signatures.
func wantValid(t testing.TB, doc []byte, password string, count int) {
	t.Helper()
	if report := verify(t, doc, pades.VerifyOptions{Password: password}); !report.Valid || len(report.Signatures) != count {
		t.Errorf("want %d valid signatures, got %+v", count, report)
	}
	if valid, output := validByPdfsig(t, doc, password); valid != count {
		t.Errorf("pdfsig finds %d valid signatures, want %d:\n%s", valid, count, output)
	}
	if status, complaints := qpdfCheck(t, doc, password); status != 0 {
		t.Errorf("qpdf: %s", complaints)
	}
	wantPyHanko(t, doc, password, count)
}

// picture is a page as drawn, with its scale.
type picture struct {
	image.Image
	pixelsPerMM float64
}

// render draws a page with pdftoppm. That ignores UserUnit, so the scale comes from the page's size.
func render(t testing.TB, doc []byte, password string, page int) picture {
	t.Helper()
	number := strconv.Itoa(page)
	output, complaints, _ := outside(t, "pdftoppm", "-png", "-cropbox", "-r", "72", "-f", number, "-l", number, "-opw", password, "-upw", password, saved(t, doc))
	drawn, err := png.Decode(bytes.NewReader([]byte(output)))
	if err != nil {
		t.Fatalf("pdftoppm: %v: %s", err, complaints)
	}
	return picture{drawn, float64(drawn.Bounds().Dx()) / inspect(t, doc, password).Pages[page-1].Width}
}

// box is a rectangle in millimetres.
type box struct{ left, top, right, bottom float64 }

func (b box) near(other box, tolerance float64) bool {
	return max(math.Abs(b.left-other.left), math.Abs(b.top-other.top), math.Abs(b.right-other.right), math.Abs(b.bottom-other.bottom)) <= tolerance
}

func similar(a, b color.Color) bool {
	r1, g1, b1, _ := a.RGBA()
	r2, g2, b2, _ := b.RGBA()
	distance := func(x, y uint32) uint32 { return max(x, y) - min(x, y) }
	return max(distance(r1, r2), distance(g1, g2), distance(b1, b2)) < 40<<8
}

// extent encloses everything of a colour.
func (p picture) extent(ink color.Color) box {
	var found image.Rectangle
	for y := range p.Bounds().Dy() {
		for x := range p.Bounds().Dx() {
			if similar(p.At(x, y), ink) {
				found = found.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	mm := func(pixels int) float64 { return float64(pixels) / p.pixelsPerMM }
	return box{mm(found.Min.X), mm(found.Min.Y), mm(found.Max.X), mm(found.Max.Y)}
}

// wantFlag checks that the flag picture is upright, with a given centre and width.
func (p picture) wantFlag(t testing.TB, x, y, width float64) {
	t.Helper()
	whole := box{x - width/2, y - width/4, x + width/2, y + width/4}
	corner := box{whole.left, whole.top, whole.left + width/4, y}
	tolerance := 0.5 + 2/p.pixelsPerMM
	if got := p.extent(magenta); !got.near(whole, tolerance) {
		t.Errorf("the seal is at %.1f, want %.1f", got, whole)
	}
	if got := p.extent(cyan); !got.near(corner, tolerance) {
		t.Errorf("the seal's top left corner is at %.1f, want %.1f", got, corner)
	}
}

// wantSameOutside checks that two drawings differ only within some boxes.
func (p picture) wantSameOutside(t testing.TB, other picture, changed ...box) {
	t.Helper()
	for y := range p.Bounds().Dy() {
		for x := range p.Bounds().Dx() {
			mmX, mmY := float64(x)/p.pixelsPerMM, float64(y)/p.pixelsPerMM
			within := func(b box) bool { return mmX >= b.left && mmX <= b.right && mmY >= b.top && mmY <= b.bottom }
			if !slices.ContainsFunc(changed, within) && !similar(p.At(x, y), other.At(x, y)) {
				t.Fatalf("the page changed at %.0f, %.0f mm", mmX, mmY)
			}
		}
	}
}
