package pades

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/orbit-tasks/orbit/pades/internal/cms"
)

// ParseIdentity reads a key in PEM, DER or PKCS#12, which password decrypts if need be. Its
// certificates may be in the same data, or apart.
func ParseIdentity(key, certificates []byte, password string) (*Identity, error) {
	private, chain, err := parseKey(key, password)
	if err != nil {
		return nil, err
	}
	signer, ok := private.(crypto.Signer)
	if !ok {
		return nil, refuse(UnsuitableIdentity, "the key is of a kind that cannot sign; use RSA or ECDSA")
	}
	if len(certificates) > 0 {
		more, err := ParseCertificates(certificates)
		if err != nil {
			return nil, err
		}
		chain = append(more, chain...)
	}
	return NewIdentity(signer, chain)
}

// ParseCertificates reads certificates in PEM, DER or a PKCS#7 bundle.
func ParseCertificates(data []byte) (certificates []*x509.Certificate, err error) {
	blocks := pemBlocks(data)
	if blocks == nil {
		blocks = []*pem.Block{{Type: "CERTIFICATE", Bytes: binaryOf(data)}}
	}
	for _, block := range blocks {
		if !strings.HasSuffix(block.Type, "CERTIFICATE") && block.Type != "PKCS7" {
			continue
		}
		parsed, err := x509.ParseCertificates(cms.Unbundle(block.Bytes))
		if err != nil {
			return nil, refuse(UnsuitableIdentity, "a certificate is unreadable (%v); give X.509 certificates in PEM or DER", err)
		}
		certificates = append(certificates, parsed...)
	}
	if certificates == nil {
		return nil, refuse(UnsuitableIdentity, "there is no certificate in the data given; give X.509 certificates in PEM or DER")
	}
	return certificates, nil
}

// MarshalCertificates returns certificates in PEM.
func MarshalCertificates(certificates []*x509.Certificate) (text []byte) {
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return text
}

var (
	pemBoundary = regexp.MustCompile(`-----(BEGIN|END) [^-\n]+-----`)
	lineEnds    = regexp.MustCompile(`[ \t\x{FEFF}]*[\r\n][\s\x{FEFF}]*`)
)

func textOf(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // What does not decode is no text.
	return text
}

// pemBlocks reads PEM as editors save it: with a byte order mark, indented, run together or on one line.
func pemBlocks(data []byte) (blocks []*pem.Block) {
	text := lineEnds.ReplaceAll(pemBoundary.ReplaceAll(textOf(data), []byte("\n$0\n")), []byte("\n"))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks
}

// binaryOf decodes base64 with no BEGIN line, as some authorities deliver it. It returns other data as it is.
func binaryOf(data []byte) []byte {
	if decoded, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(textOf(data))); err == nil {
		return decoded
	}
	return data
}

// unarmour returns the content of a PEM block, or else the data itself.
func unarmour(data []byte) []byte {
	if block, _ := pem.Decode(data); block != nil {
		return block.Bytes
	}
	return data
}

func errKeyPassword(password string) error {
	if password == "" {
		return refuse(UnsuitableIdentity, "the key is encrypted; give its password")
	}
	return refuse(UnsuitableIdentity, "the password does not decrypt the key")
}

func parseKey(data []byte, password string) (key crypto.PrivateKey, chain []*x509.Certificate, err error) {
	blocks := pemBlocks(data)
	if blocks == nil {
		return parseBinaryKey(binaryOf(data), password)
	}
	for _, block := range blocks {
		switch {
		case block.Type == "CERTIFICATE" && chain == nil:
			chain, err = ParseCertificates(data)
		case strings.HasSuffix(block.Type, "PRIVATE KEY") && key != nil:
			err = refuse(UnsuitableIdentity, "there are several private keys in the data given; give one")
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			key, err = parsePEMKey(block, password)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if key == nil {
		return nil, nil, refuse(UnsuitableIdentity, "there is no private key in the data given, only a %q", blocks[0].Type)
	}
	return key, chain, nil
}

func parsePEMKey(block *pem.Block, password string) (key crypto.PrivateKey, err error) {
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		key, err = parseEncryptedKey(block.Bytes, password)
	case x509.IsEncryptedPEMBlock(block): //nolint:staticcheck // OpenSSL 1 wrote keys so.
		der, _ := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // A failure shows in parsing.
		if key, err = parsePlainKey(der); err != nil {
			err = errKeyPassword(password)
		}
	default:
		key, err = parsePlainKey(block.Bytes)
	}
	return key, err
}

func parseEncryptedKey(der []byte, password string) (key crypto.PrivateKey, err error) {
	// The library panics on ciphertext of a wrong length.
	defer func() {
		if recover() != nil {
			key, err = nil, refuse(UnsuitableIdentity, "the encrypted key is damaged")
		}
	}()
	if key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password)); err == nil {
		return key, nil
	} else if password != "" && !strings.Contains(err.Error(), "incorrect password") {
		return nil, refuse(UnsuitableIdentity, "the key cannot be decrypted (%v); convert it with openssl pkcs8 -topk8 -v2 aes256", err)
	}
	return nil, errKeyPassword(password)
}

func parsePlainKey(der []byte) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	return nil, refuse(UnsuitableIdentity, "the key is unreadable; give an RSA or ECDSA (P-256, P-384, P-521) key in PEM, DER or PKCS#12")
}

func parseBinaryKey(data []byte, password string) (crypto.PrivateKey, []*x509.Certificate, error) {
	key, unreadable := parsePlainKey(data)
	if unreadable == nil {
		return key, nil, nil
	}
	key, own, others, err := pkcs12.DecodeChain(data, password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, nil, errKeyPassword(password)
	} else if err == nil {
		return key, append(others, own), nil
	}
	if key, err := parseEncryptedKey(data, password); err == nil {
		return key, nil, nil
	}
	return nil, nil, refuse(UnsuitableIdentity, "the key is not PEM or DER, and not readable as PKCS#12 (%.80s); if it is a .p12 or .pfx file, convert it to PEM with openssl pkcs12", err.Error())
}
