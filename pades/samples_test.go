package pades_test

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
)

// beyondPyHanko lists the files on which pyHanko 0.17 fails whoever seals them.
var beyondPyHanko = []string{"o-libreoffice-form.pdf", "o-acrobat-form.pdf", "o-hybrid-objstm.pdf", "o-word-pades-bt.pdf", "o-pdf20-offset-start.pdf"}

// redrawnButtons has push buttons that Poppler drew in its own way until sealing stopped the redrawing.
var redrawnButtons = map[string]box{"o-latex-form.pdf": {53, 62, 68, 69}}

func TestSampleFilesGetTheirOutcomes(t *testing.T) {
	t.Parallel()
	rows := strings.Split(strings.TrimSpace(string(sampleFile(t, "MANIFEST.tsv"))), "\n")
	heading, pki := strings.Split(rows[0], "\t"), testpki.New(t)
	signers := []*pades.Identity{identityOf(pki.Issue("Party A", testpki.RSAKey())), identityOf(pki.Issue("Party B", nil))}
	for _, row := range rows[1:] {
		cell := func(name string) string { return strings.Split(row, "\t")[slices.Index(heading, name)] }
		t.Run(cell("file"), func(t *testing.T) {
			t.Parallel()
			original := sampleFile(t, cell("file"))
			outcome, detail, _ := strings.Cut(cell("expected"), ":")
			if outcome == "refuse" {
				refused(t, original, placed(at(1, 30, 20, 20)), pades.Reason(detail))
				refused(t, original, pades.Options{}, pades.Reason(detail))
				return
			}
			password, info := detail, inspect(t, original, detail)
			if password != "" {
				want := pades.PermissionsForbid
				if inspect(t, original, "").NeedsPassword {
					want = pades.PasswordRequired
				}
				refused(t, original, pades.Options{}, want)
			}
			if pages := strconv.Itoa(len(info.Pages)); pages != cell("pages") {
				t.Errorf("it has %s pages, want %s", pages, cell("pages"))
			}
			placements := []pades.Placement{at(1, 30, 20, 20), at(1, 30, 20, 20)}
			if info.Certified != "" {
				if got := refused(t, original, placed(placements[0]), pades.CertifiedNeedsField); !slices.Equal(got.Fields, []string{"PartyB"}) {
					t.Errorf("the refusal offers %q", got.Fields)
				}
				placements = []pades.Placement{{Field: "PartyB"}}
			}
			doc := original
			for i, placement := range placements {
				result, err := trySeal(t, doc, signers[i], pades.Options{Placements: []pades.Placement{placement}, Password: password, Reason: "同意 (agreed)"})
				if err != nil {
					t.Fatal(err)
				}
				sealed := slices.Concat(doc, result.Increment)
				if result.InputSHA256 != sha256.Sum256(doc) || result.SHA256 != sha256.Sum256(sealed) {
					t.Error("the result's digests are wrong")
				}
				if result.Repaired != (i == 0 && strings.Contains(cell("traits"), "needs-rebuild")) {
					t.Errorf("seal %d: repaired is %t", i+1, result.Repaired)
				}
				doc = sealed
			}
			validBefore, _, _ := strings.Cut(cell("valid_sigs_pdfsig"), "/")
			if valid, output := validByPdfsig(t, doc, password); valid != must(strconv.Atoi(validBefore))+len(placements) {
				t.Errorf("pdfsig finds %d valid signatures:\n%s", valid, output)
			}
			report := verify(t, doc, pades.VerifyOptions{Password: password, Roots: pki.Roots()})
			if last := report.Signatures[len(report.Signatures)-1]; !report.Valid || !last.Trusted || last.Reason != "同意 (agreed)" || len(report.Signatures) != info.Signatures+len(placements) {
				t.Errorf("the report is %+v", report)
			}
			if status, complaints := qpdfCheck(t, doc, password); status != 0 {
				if before, _ := qpdfCheck(t, original, password); before != status || info.Damaged {
					t.Errorf("qpdf has new complaints: %s", complaints)
				}
			}
			if !slices.Contains(beyondPyHanko, cell("file")) {
				wantPyHanko(t, doc, password, len(slices.DeleteFunc(report.Signatures, func(s pades.Signature) bool { return s.Kind == "timestamp" })))
			}
			if before, after := formFields(t, original, password), formFields(t, doc, password); info.Certified == "" && !slices.Equal(before, after) {
				t.Errorf("the fields were %q, and are %q", before, after)
			}
			drawn := render(t, doc, password, 1)
			if field := info.EmptyFields; info.Certified != "" {
				drawn.wantFlag(t, field[0].X, field[0].Y, min(field[0].Width, 2*field[0].Height))
			} else {
				drawn.wantFlag(t, 30, 20, 20)
				drawn.wantSameOutside(t, render(t, original, password, 1), box{18, 13, 42, 27}, redrawnButtons[cell("file")])
			}
		})
	}
}

var fieldNamePattern = regexp.MustCompile(`"fullname": "(.*)"`)

// formFields lists the fields that qpdf finds, apart from seals.
func formFields(t *testing.T, doc []byte, password string) (names []string) {
	output, _, _ := outside(t, "qpdf", "--json", "--json-key=acroform", "--password="+password, saved(t, doc))
	for _, match := range fieldNamePattern.FindAllStringSubmatch(output, -1) {
		if !strings.HasPrefix(match[1], "Seal") {
			names = append(names, match[1])
		}
	}
	return names
}

func TestSealIsUprightOnEveryPageOfTheRotatedSamples(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"o-boxes-rotated.pdf", "o-userunit.pdf", "o-rotated-all.pdf", "o-cropbox.pdf"} {
		doc := seal(t, sampleFile(t, name), flagged(), placed(pades.Placement{Pages: "all", X: new(50.0), Y: new(30.0), Width: 32}))
		for i := range inspect(t, doc, "").Pages {
			render(t, doc, "", i+1).wantFlag(t, 50, 30, 32)
		}
	}
}
