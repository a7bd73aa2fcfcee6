package pades_test

import (
	"bytes"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

// converted has qpdf write a file anew.
func converted(t *testing.T, doc []byte, arguments ...string) []byte {
	t.Helper()
	out := saved(t, nil)
	if _, complaints, status := outside(t, "qpdf", append(arguments, "--allow-weak-crypto", saved(t, doc), out)...); status != 0 {
		t.Fatal(complaints)
	}
	return must(os.ReadFile(out))
}

func sealedTwice(t *testing.T, doc []byte, password string) []byte {
	t.Helper()
	options := pades.Options{Placements: []pades.Placement{at(-1, 60, 200, 40)}, Password: password}
	return seal(t, seal(t, doc, flagged(), options), flagged(), options)
}

func TestEveryKindOfEncryption(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"40", "128 --use-aes=n", "128 --use-aes=n --force-V4", "128 --use-aes=y --cleartext-metadata", "256 --force-R5", "256"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			doc := converted(t, sample.Contract(2), strings.Fields("--object-streams=generate --encrypt pässword owner "+kind+" --")...)
			refused(t, doc, pades.Options{}, pades.PasswordRequired)
			refused(t, doc, pades.Options{Password: "other"}, pades.WrongPassword)
			doc = seal(t, doc, flagged(), pades.Options{Placements: []pades.Placement{at(2, 60, 200, 40)}, Password: "pässword", Reason: "confidential"})
			doc = seal(t, doc, flagged(), pades.Options{Placements: []pades.Placement{at(1, 60, 200, 40)}, Password: "owner"})
			if valid, output := validByPdfsig(t, doc, "owner"); valid != 2 {
				t.Error(output)
			}
			if status, complaints := qpdfCheck(t, doc, "owner"); status != 0 || bytes.Contains(doc, []byte("confidential")) {
				t.Errorf("the increment is not properly encrypted: %s", complaints)
			}
			render(t, doc, "owner", 1).wantFlag(t, 60, 200, 40)
		})
	}
}

func TestPermissions(t *testing.T) {
	t.Parallel()
	nothing := converted(t, build(form("")), "--encrypt", "", "owner", "256", "--modify=none", "--")
	refused(t, nothing, inField("A"), pades.PermissionsForbid)
	seal(t, nothing, flagged(), pades.Options{Password: "owner"})
	fillOnly := converted(t, build(form("")), "--encrypt", "", "owner", "256", "--modify=form", "--")
	if refusal := refused(t, fillOnly, pades.Options{}, pades.PermissionsForbid); !slices.Equal(refusal.Fields, []string{"A", "B"}) {
		t.Errorf("the refusal is %v", refusal)
	}
	seal(t, fillOnly, flagged(), inField("A"))
}

func TestUntidyFilesNeedNoRepair(t *testing.T) {
	t.Parallel()
	doc := sample.Contract(3)
	for name, untidy := range map[string][]byte{
		"understated size": replace(doc, "/Size 11", "/Size 4"),
		"mail header":      slices.Concat([]byte("Content-Type: application/pdf\r\n\r\n"), doc),
		"byte order mark":  slices.Concat([]byte("\uFEFF"), doc),
		"padding":          slices.Concat(doc, make([]byte, 70_000)),
		"web page after":   slices.Concat(doc, []byte("<html><body>Thank you</body></html>")),
		"no last line end": bytes.TrimSpace(doc),
		"old Mac lines":    bytes.ReplaceAll(bytes.ReplaceAll(doc, []byte("obj\n"), []byte("obj\r")), []byte(" n \n"), []byte(" n \r")),
	} {
		t.Run(name, func(t *testing.T) {
			if inspect(t, untidy, "").Damaged {
				t.Error("it counts as damaged")
			}
			sealed := sealedTwice(t, untidy, "")
			if valid, output := validByPdfsig(t, sealed, ""); valid != 2 {
				t.Error(output)
			}
			for page := 1; page <= 3; page++ {
				render(t, sealed, "", page).wantSameOutside(t, render(t, doc, "", page), box{38, 188, 82, 212})
			}
		})
	}
}

func TestDamagedFilesAreRepairedByAppending(t *testing.T) {
	t.Parallel()
	doc := sample.Contract(2)
	lostStart := func(doc []byte) []byte {
		return regexp.MustCompile(`startxref\n\d+`).ReplaceAll(doc, []byte("startxref\n7"))
	}
	packed := converted(t, doc, "--object-streams=generate")
	for name, damaged := range map[string][]byte{
		"shifted objects":   replace(doc, "8 0 obj", "% inserted later\n8 0 obj"),
		"Windows line ends": bytes.ReplaceAll(doc, []byte("\n"), []byte("\r\n")),
		"no table":          slices.Concat(doc[:bytes.Index(doc, []byte("xref"))], []byte("%%EOF\n")),
		"table from 1":      replace(doc, "xref\n0 9", "xref\n1 9"),
		"object streams":    lostStart(packed),
		"encrypted":         lostStart(converted(t, packed, "--encrypt", "", "owner", "128", "--use-aes=y", "--")),
		"updated":           lostStart(revise(replace(doc, "Page 2 of 2", "OLD OLD OLD"), objects{8: latest(doc, 8)})),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !inspect(t, damaged, "").Damaged {
				t.Error("it does not count as damaged")
			}
			sealed := sealedTwice(t, damaged, "")
			wantValid(t, sealed, "", 2)
			render(t, sealed, "", 2).wantSameOutside(t, render(t, doc, "", 2), box{38, 188, 82, 212})
		})
	}
}

func TestUnusableFilesAreRefused(t *testing.T) {
	doc := sample.Contract(2)
	signed := seal(t, doc, flagged(), placed(at(1, 50, 50, 20)))
	for name, c := range map[string]struct {
		doc    []byte
		reason pades.Reason
	}{
		"empty":                  {nil, pades.NotPDF},
		"web page":               {[]byte("<html>Not found</html>"), pades.NotPDF},
		"half":                   {doc[:len(doc)/2], pades.Truncated},
		"half of a seal":         {signed[:(len(doc)+len(signed))/2], pades.Truncated},
		"nearly all of a seal":   {signed[:len(signed)-4], pades.Truncated},
		"nothing inside":         {[]byte("%PDF-1.4\n%%EOF\n"), pades.Damaged},
		"a page is lost":         {replace(doc, "7 0 obj", "xxxxxxx"), pades.Damaged},
		"content is lost":        {replace(doc, "8 0 obj", "xxxxxxx"), pades.Damaged},
		"signed and shifted":     {replace(signed, "8 0 obj", "\n\n\n\n\n\n\n\n\n8 0 obj"), pades.Damaged},
		"signed and altered":     {replace(signed, "sixty", "forty"), pades.BrokenSignature},
		"signed and overwritten": {revise(signed, objects{6: stream("")}), pades.BrokenSignature},
		"looping pages":          {build(onePage("", "", objects{2: "<< /Type /Pages /Count 1 /Kids [2 0 R] >>"})), pades.Damaged},
		"deep nesting":           {build(onePage("/X "+strings.Repeat("[", 100_000), "", nil)), pades.TooComplex},
	} {
		t.Run(name, func(t *testing.T) { refused(t, c.doc, pades.Options{}, c.reason) })
	}
}

// FuzzSign checks that any file is either refused, or sealed so that it verifies.
func FuzzSign(f *testing.F) {
	doc := build(form("/Lock << /Action /Include /Fields [(Price)] >>"))
	f.Add(doc)
	f.Add(replace(doc, "xref", "xxxx"))
	f.Add(revise(seal(f, doc, flagged(), inField("A")), objects{7: signatureField("B", "/F 6")}))
	if os.Getenv("ORBIT_TEST_PDFS") != "" {
		for _, name := range []string{"o-cairo-xrefstream.pdf", "o-owner-aes256-noperm.pdf", "o-linearized-rot90.pdf", "o-user-rc4.pdf"} {
			f.Add(sampleFile(f, name))
		}
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		_, _ = pades.Inspect(t.Context(), bytes.NewReader(doc), int64(len(doc)), "")
		_, _ = pades.Verify(t.Context(), bytes.NewReader(doc), int64(len(doc)), pades.VerifyOptions{})
		result, err := trySeal(t, doc, flagged(), placed(pades.Placement{Page: -1}))
		if err != nil {
			if _, ok := errors.AsType[*pades.Refusal](err); !ok {
				t.Fatalf("no refusal: %v", err)
			}
			return
		}
		signatures := verify(t, slices.Concat(doc, result.Increment), pades.VerifyOptions{}).Signatures
		if last := signatures[len(signatures)-1]; !last.Valid || last.Field != result.Field {
			t.Fatalf("the seal is %+v", last)
		}
	})
}
