package pades

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"io"
	"slices"
	"time"
)

// Identity is who seals. It is safe for concurrent use if its Signer is.
type Identity struct {
	Signer crypto.Signer
	// Chain is the signer's certificate, and then its issuers.
	Chain []*x509.Certificate
	// Image is drawn where the seal is visible. Without one, a plain mark says SIGNED.
	Image *Image
}

// NewIdentity pairs a key with its certificate, which may come in any order among its issuers.
// It does not judge the certificate: Check does.
func NewIdentity(signer crypto.Signer, certificates []*x509.Certificate) (*Identity, error) {
	var own *x509.Certificate
	for _, certificate := range certificates {
		// A renewed certificate may sit beside the old one for the same key.
		if certifies(certificate, signer) && (own == nil || certificate.NotAfter.After(own.NotAfter)) {
			own = certificate
		}
	}
	if len(certificates) == 0 {
		return nil, refuse(UnsuitableIdentity, "the key comes with no certificate; give that too")
	} else if own == nil {
		return nil, refuse(UnsuitableIdentity, "the key does not match the certificate of %q, nor any other given", nameOf(certificates[0]))
	}
	return &Identity{Signer: signer, Chain: chainOf(own, certificates)}, nil
}

func certifies(certificate *x509.Certificate, signer crypto.Signer) bool {
	key, ok := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return ok && key.Equal(signer.Public())
}

// Check refuses an identity that is unfit to seal at a time.
func (id *Identity) Check(now time.Time) error {
	if id == nil || id.Signer == nil || len(id.Chain) == 0 {
		return refuse(UnsuitableIdentity, "an identity needs a key and a certificate")
	}
	own := id.Chain[0]
	switch key := own.PublicKey.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() < 2048 {
			return refuse(UnsuitableIdentity, "the RSA key has %d bits; use at least 2048", key.N.BitLen())
		}
	case *ecdsa.PublicKey:
		if key.Params().BitSize < 256 {
			return refuse(UnsuitableIdentity, "the curve %s is too weak; use P-256, P-384 or P-521", key.Params().Name)
		}
	default:
		return refuse(UnsuitableIdentity, "PDF viewers accept only RSA and ECDSA keys, and the certificate of %q has another kind", id.Name())
	}
	switch {
	case !certifies(own, id.Signer):
		return refuse(UnsuitableIdentity, "the key does not match the certificate of %q", id.Name())
	case !maySign(own):
		return refuse(UnsuitableIdentity, "the key usage in the certificate of %q does not allow signing; get one with digitalSignature or nonRepudiation", id.Name())
	case !suitsDocuments(own):
		return refuse(UnsuitableIdentity, "the certificate of %q is for another purpose, such as a web server; get one for signing documents", id.Name())
	}
	for _, certificate := range id.Chain {
		if now.After(certificate.NotAfter) {
			return refuse(UnsuitableIdentity, "the certificate of %q expired at %s; renew it", nameOf(certificate), certificate.NotAfter.UTC().Format(time.RFC3339))
		} else if now.Before(certificate.NotBefore) {
			return refuse(UnsuitableIdentity, "the certificate of %q is not valid until %s", nameOf(certificate), certificate.NotBefore.UTC().Format(time.RFC3339))
		}
	}
	return nil
}

func maySign(certificate *x509.Certificate) bool {
	return certificate.KeyUsage == 0 || certificate.KeyUsage&(x509.KeyUsageDigitalSignature|x509.KeyUsageContentCommitment) != 0
}

// suitsDocuments allows client authentication, which is all that many companies' tokens name.
func suitsDocuments(certificate *x509.Certificate) bool {
	has := func(usage x509.ExtKeyUsage) bool { return slices.Contains(certificate.ExtKeyUsage, usage) }
	return len(certificate.ExtKeyUsage) == 0 || len(certificate.UnknownExtKeyUsage) > 0 ||
		has(x509.ExtKeyUsageAny) || has(x509.ExtKeyUsageEmailProtection) || has(x509.ExtKeyUsageCodeSigning) ||
		has(x509.ExtKeyUsageClientAuth) && !has(x509.ExtKeyUsageServerAuth)
}

// Name is the certificate's common name, or else its whole subject.
func (id *Identity) Name() string { return nameOf(id.Chain[0]) }

// Fingerprint is the SHA-256 digest of the certificate, in hexadecimal.
func (id *Identity) Fingerprint() string { return fingerprintOf(id.Chain[0]) }

func nameOf(certificate *x509.Certificate) string {
	return cmp.Or(certificate.Subject.CommonName, certificate.Subject.String())
}

func fingerprintOf(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}

// MarshalPEM returns the key, unencrypted, and the chain, as ParseIdentity reads them. It fails for
// a key that is not in memory.
func (id *Identity) MarshalPEM() (key, certificates []byte, err error) {
	der, err := x509.MarshalPKCS8PrivateKey(id.Signer)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), MarshalCertificates(id.Chain), nil
}

// Close releases a key that is held in a token. It does nothing for one in memory.
func (id *Identity) Close() error {
	if closer, ok := id.Signer.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
