package cms

import (
	"bytes"
	"crypto"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/orbit-tasks/orbit/internal/testpki"
)

var digest = Sum(crypto.SHA256, []byte("contract"))

func signed(t testing.TB, pki *testpki.PKI) []byte {
	credential := pki.Issue("Signer", nil)
	signature, err := Sign(digest, credential.Key, credential.Chain)
	if err != nil {
		t.Fatal(err)
	}
	return signature.Encode()
}

func TestIndefiniteLengthsAreRead(t *testing.T) {
	var indefinite func(n node, depth int) []byte
	indefinite = func(n node, depth int) []byte {
		if depth == 0 || n.tag&constructed == 0 {
			return n.raw
		}
		out := []byte{n.tag, 0x80}
		for _, child := range n.children() {
			out = append(out, indefinite(child, depth-1)...)
		}
		return append(out, 0, 0)
	}
	root, _ := readNode(signed(t, testpki.New(t)), 0)
	message, err := Parse(slices.Concat(indefinite(root, 4), make([]byte, 100)))
	if err != nil {
		t.Fatal(err)
	}
	if err := message.Verify(digest); err != nil {
		t.Error(err)
	}
	if err := message.Verify(Sum(crypto.SHA256, nil)); !errors.Is(err, ErrDigest) {
		t.Errorf("another digest gives %v", err)
	}
}

// FuzzParse checks that no bytes pass for a signature or timestamp on a digest that nobody signed.
func FuzzParse(f *testing.F) {
	pki := testpki.New(f)
	response, err := http.Post(pki.TimestampURL, "application/timestamp-query", bytes.NewReader(NewRequest(digest).Encode()))
	if err != nil {
		f.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, _ := io.ReadAll(response.Body)
	root, _ := readNode(reply, 0)
	for _, seed := range [][]byte{signed(f, pki), reply, root.at(1).raw} {
		f.Add(seed)
	}
	other := Sum(crypto.SHA256, []byte("another contract"))
	f.Fuzz(func(t *testing.T, data []byte) {
		Unbundle(data)
		if message, err := Parse(data); err == nil {
			message.SigningTime()
			if _ = message.Verify(digest); message.Verify(other) == nil {
				t.Fatal("it verifies for another digest")
			}
		}
		if token, err := ParseToken(data); err == nil && token.Verify(other) == nil {
			t.Fatal("the token verifies for another digest")
		}
		if _, err := NewRequest(digest).Accept(data); err == nil {
			t.Fatal("it answers a request that was made after it")
		}
	})
}
