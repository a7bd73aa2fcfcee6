package pades_test

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"encoding/hex"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/digitorus/timestamp"

	"github.com/orbit-tasks/orbit/internal/testpki"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

func atLevel(pki *testpki.PKI, level pades.Level) pades.Options {
	return pades.Options{Placements: []pades.Placement{{}}, Level: level, Authorities: pades.Authorities{TimestampURL: pki.TimestampURL}}
}

func timestamped(t *testing.T, doc []byte, authorities pades.Authorities) []byte {
	t.Helper()
	result, err := pades.AddTimestamp(t.Context(), bytes.NewReader(doc), int64(len(doc)), pades.TimestampOptions{Authorities: authorities})
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(doc, result.Increment)
}

func withoutPadding(value []byte) []byte {
	var raw asn1.RawValue
	must(asn1.Unmarshal(value, &raw))
	return raw.FullBytes
}

// signedBytes returns what the signature of a file's last revision covers, and its value.
func signedBytes(doc []byte) (covered, value []byte) {
	all := contentsPattern.FindAllSubmatchIndex(doc, -1)
	gap := all[len(all)-1]
	return slices.Concat(doc[:gap[2]-1], doc[gap[3]+1:]), withoutPadding(must(hex.DecodeString(string(doc[gap[2]:gap[3]]))))
}

func TestLevels(t *testing.T) {
	t.Parallel()
	for level, profile := range map[pades.Level]string{pades.LevelT: "", pades.LevelLT: "pades", pades.LevelLTA: "pades"} {
		t.Run(string(level), func(t *testing.T) {
			t.Parallel()
			pki := testpki.New(t)
			first := seal(t, sample.Contract(1), identityOf(pki.Issue("Party A", testpki.RSAKey())), atLevel(pki, level))
			doc := seal(t, first, identityOf(pki.Issue("Party B", nil)), atLevel(pki, level))
			pki.Down(pki.TimestampURL, pki.OCSPURL, pki.CRLURL)
			requests := pki.Requests()
			for _, s := range verify(t, doc, pades.VerifyOptions{Roots: pki.Roots()}).Signatures {
				if !s.Valid || !s.Trusted || s.MoreThanSigning || !s.Timestamp.Trusted || time.Since(s.Timestamp.Time).Abs() > time.Hour ||
					s.Kind == "signature" && s.Level != level || (s.Revocation == pades.NotRevoked) != (level != pades.LevelT) {
					t.Errorf("got %+v", s)
				}
			}
			if pki.Requests() != requests {
				t.Error("verifying contacted a server")
			}
			if valid, output := validByPdfsig(t, doc, ""); valid != 2 {
				t.Error(output)
			}
			pki.Down() // pyHanko asks afresh about the newest timestamp, and takes the rest from the file.
			wantTrustedByPyHanko(t, doc, pki, profile, 2)
			if level == pades.LevelLTA {
				// With this profile pyHanko 0.17 judges a second signer by the data from before that signature.
				wantTrustedByPyHanko(t, timestamped(t, first, atLevel(pki, level).Authorities), pki, "pades-lta", 1)
			}
		})
	}
}

func wantTrustedByPyHanko(t *testing.T, doc []byte, pki *testpki.PKI, profile string, count int) {
	t.Helper()
	arguments := []string{"--trust-replace", "--trust", pki.RootFile(), "--no-revocation-check"}
	if profile != "" {
		arguments = append(arguments[:3], "--ltv-profile", profile, "--force-revinfo")
	}
	lines, complaints := pyHanko(t, doc, arguments...)
	if len(lines) != count || slices.ContainsFunc(lines, func(line string) bool {
		return !acceptedByPyHanko(line) || strings.Contains(line, "UNTRUSTED") || !strings.Contains(line, "TIMESTAMP_TOKEN<INTACT:TRUSTED>")
	}) {
		t.Errorf("pyHanko says %q\n%s", lines, complaints)
	}
}

func TestOpenSSLAcceptsSignaturesAndTimestamps(t *testing.T) {
	t.Parallel()
	pki := testpki.New(t)
	doc := seal(t, sample.Contract(1), identityOf(pki.Issue("Party A", nil)), atLevel(pki, pades.LevelT))
	covered, value := signedBytes(doc)
	if _, complaints, status := outside(t, "openssl", "cms", "-verify", "-cades", "-binary", "-inform", "DER", "-in", saved(t, value),
		"-content", saved(t, covered), "-CAfile", pki.RootFile(), "-purpose", "any"); status != 0 {
		t.Error(complaints)
	}
	covered, value = signedBytes(timestamped(t, doc, pades.Authorities{TimestampURL: pki.TimestampURL}))
	if _, complaints, status := outside(t, "openssl", "ts", "-verify", "-token_in", "-in", saved(t, value),
		"-digest", fmt.Sprintf("%x", sha256.Sum256(covered)), "-CAfile", pki.RootFile()); status != 0 {
		t.Error(complaints)
	}
}

func TestASignatureThatOutgrowsItsRoomIsMadeAgain(t *testing.T) {
	t.Parallel()
	pki := testpki.New(t)
	bulky := func(c *x509.Certificate) { c.Subject.OrganizationalUnit = []string{strings.Repeat("x", 20_000)} }
	pki.TimestampAs(pki.Issue("Bulky timestamps", nil, testpki.ForTimestamps, bulky))
	doc := seal(t, sample.Contract(1), identityOf(pki.Issue("Party A", nil, bulky)), atLevel(pki, pades.LevelT))
	if pki.Requests() != 2 || bytes.Count(doc, []byte("/ByteRange")) != 1 {
		t.Errorf("it took %d requests", pki.Requests())
	}
	wantValid(t, seal(t, doc, flagged(), placed(at(1, 50, 50, 20))), "", 2)
}

func TestAServerThatIsDownNeverLowersTheLevel(t *testing.T) {
	pki := testpki.New(t)
	identity, doc := identityOf(pki.Issue("Party A", nil)), sample.Contract(1)
	pki.Down(pki.TimestampURL)
	options := atLevel(pki, pades.LevelT)
	options.Authorities.TimestampURL = strings.Replace(pki.TimestampURL, "//", "//user:secret@", 1) + "?key=secret"
	_, err := trySeal(t, doc, identity, options)
	if wantTemporary(t, err, "timestamp server"); strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
	pki.Down(pki.OCSPURL, pki.CRLURL)
	_, err = trySeal(t, doc, identity, atLevel(pki, pades.LevelLT))
	wantTemporary(t, err, "cannot tell whether")
	pki.Down(pki.OCSPURL)
	if got := verify(t, seal(t, doc, identity, atLevel(pki, pades.LevelLT)), pades.VerifyOptions{}).Signatures[0]; got.Level != pades.LevelLT {
		t.Errorf("with a CRL in place of OCSP, got %+v", got)
	}
}

func TestWrongTimestampRepliesAreNotUsed(t *testing.T) {
	pki := testpki.New(t)
	identity := identityOf(pki.Issue("Party A", nil))
	try := func(mention string, ask func(*timestamp.Request), answer func([]byte)) {
		t.Helper()
		pki.Intercept(func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				request, recorded := must(timestamp.ParseRequest(must(io.ReadAll(r.Body)))), httptest.NewRecorder()
				ask(request)
				r.Body = io.NopCloser(bytes.NewReader(must(request.Marshal())))
				next.ServeHTTP(recorded, r)
				answer(recorded.Body.Bytes())
				must(w.Write(recorded.Body.Bytes()))
			})
		})
		_, err := trySeal(t, sample.Contract(1), identity, atLevel(pki, pades.LevelT))
		wantTemporary(t, err, mention)
	}
	sameRequest, sameReply := func(*timestamp.Request) {}, func([]byte) {}
	try("another nonce", func(r *timestamp.Request) { r.Nonce = big.NewInt(1) }, sameReply)
	try("another digest", func(r *timestamp.Request) { r.HashedMessage[0]++ }, sameReply)
	try("does not match its certificate", sameRequest, func(reply []byte) { reply[len(reply)-1]++ })
	try("not a timestamp reply", sameRequest, func(reply []byte) { copy(reply, "<html>") })
	pki.TimestampAs(pki.Issue("Anyone", nil))
	try("not for timestamps", sameRequest, sameReply)
}

func TestAnswersFromAnotherAuthorityAreNotUsed(t *testing.T) {
	pki, other := testpki.New(t), testpki.New(t)
	options := pades.Options{Authorities: pades.Authorities{CheckRevocation: true, OCSPURL: other.OCSPURL, CRLURL: other.CRLURL}}
	_, err := trySeal(t, sample.Contract(1), identityOf(pki.Issue("Party A", nil)), options)
	wantTemporary(t, err, "cannot tell whether")
}

func TestRevocation(t *testing.T) {
	pki := testpki.New(t)
	signer, blank := identityOf(pki.Issue("Party A", nil)), sample.Contract(1)
	plain, stamped := seal(t, blank, signer, pades.Options{}), seal(t, blank, signer, atLevel(pki, pades.LevelT))
	stampedAt := verify(t, stamped, pades.VerifyOptions{}).Signatures[0].Timestamp.Time
	pki.Revoke(signer.Chain[0], stampedAt.Add(time.Second))
	for _, options := range []pades.Options{atLevel(pki, pades.LevelLT), {Authorities: pades.Authorities{CheckRevocation: true}}} {
		for _, down := range []string{pki.OCSPURL, pki.CRLURL} {
			pki.Down(down)
			_, err := trySeal(t, blank, signer, options)
			wantRefusal(t, err, pades.CertificateRevoked)
		}
	}
	pki.Down()
	time.Sleep(time.Until(stampedAt.Add(time.Second))) // Revocations are dated in whole seconds.
	online := pades.VerifyOptions{Roots: pki.Roots(), Authorities: pades.Authorities{CheckRevocation: true}}
	if got := verify(t, plain, online).Signatures[0]; !got.Intact || got.Valid || got.Trusted || got.Revocation != pades.Revoked {
		t.Errorf("with no timestamp, got %+v", got)
	}
	if got := verify(t, stamped, online).Signatures[0]; !got.Valid || !got.Trusted || got.Revocation != pades.NotRevoked {
		t.Errorf("timestamped before the revocation, got %+v", got)
	}
	preserved := timestamped(t, plain, pades.Authorities{TimestampURL: pki.TimestampURL, CheckRevocation: true})
	if got := verify(t, preserved, pades.VerifyOptions{Roots: pki.Roots()}).Signatures[0]; got.Revocation != pades.Revoked {
		t.Errorf("with the revocation in the file, got %+v", got)
	}
}

func TestLongTermLevelsNeedAWholeChain(t *testing.T) {
	pki := testpki.New(t)
	identity, options := identityOf(pki.Issue("Party A", nil)), atLevel(pki, pades.LevelLT)
	issuers := identity.Chain[1:]
	identity.Chain = identity.Chain[:1]
	_, err := trySeal(t, sample.Contract(1), identity, options)
	wantRefusal(t, err, pades.UnsuitableIdentity)
	options.Authorities.Certificates = issuers
	seal(t, sample.Contract(1), identity, options)
}

func TestRenewing(t *testing.T) {
	t.Parallel()
	pki, stranger := testpki.New(t), testpki.New(t)
	doc := seal(t, sample.Contract(1), identityOf(stranger.Issue("Stranger", nil)), pades.Options{})
	doc = seal(t, doc, identityOf(pki.Issue("Party A", nil)), atLevel(pki, pades.LevelLTA))
	pki.TimestampAs(pki.Issue("Next timestamps", nil, testpki.ForTimestamps))
	doc = timestamped(t, doc, pades.Authorities{TimestampURL: pki.TimestampURL})
	report := verify(t, doc, pades.VerifyOptions{Roots: pki.Roots()})
	if s := report.Signatures; !report.Valid || len(s) != 4 || s[1].Level != pades.LevelLTA || s[1].LaterChanges != pades.Timestamped ||
		s[3].Signer != "Next timestamps" || s[3].Revocation != pades.NotRevoked {
		t.Errorf("got %+v", report)
	}
	if stranger.Requests() != 0 {
		t.Error("a server that only the file names was contacted")
	}
	wantPyHanko(t, doc, "", 2)
}

func TestAFileCertifiedAgainstChangesStillTakesTimestamps(t *testing.T) {
	t.Parallel()
	pki := testpki.New(t)
	options := atLevel(pki, pades.LevelLTA)
	options.Certify = pades.AllowNoChanges
	doc := timestamped(t, seal(t, sample.Contract(1), identityOf(pki.Issue("Author", nil)), options), options.Authorities)
	if report := verify(t, doc, pades.VerifyOptions{}); !report.Valid {
		t.Errorf("got %+v", report)
	}
	wantPyHanko(t, doc, "", 1)
}
