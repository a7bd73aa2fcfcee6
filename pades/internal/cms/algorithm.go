package cms

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	_ "crypto/sha1" // Other signers' digests.
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"crypto/x509"
	"errors"
	"fmt"
)

var (
	// ErrUncheckable is returned for a signature that may be right, but cannot be checked.
	ErrUncheckable = errors.New("it cannot be checked")
	// ErrDigest is returned if the signed bytes are not those that were signed.
	ErrDigest = errors.New("the signed bytes have been altered")
	// ErrSignature is returned if the signature was not made by the certificate's key.
	ErrSignature = errors.New("it does not match its certificate")
)

const (
	oidData                 = "1.2.840.113549.1.7.1"
	oidSignedData           = "1.2.840.113549.1.7.2"
	oidContentType          = "1.2.840.113549.1.9.3"
	oidMessageDigest        = "1.2.840.113549.1.9.4"
	oidSigningTime          = "1.2.840.113549.1.9.5"
	oidTimestampInfo        = "1.2.840.113549.1.9.16.1.4"
	oidSigningCertificate   = "1.2.840.113549.1.9.16.2.12"
	oidTimestampToken       = "1.2.840.113549.1.9.16.2.14"
	oidSigningCertificateV2 = "1.2.840.113549.1.9.16.2.47"
	oidSHA256               = "2.16.840.1.101.3.4.2.1"
	oidRSAPSS               = "1.2.840.113549.1.1.10"
	oidRSAWithSHA256        = "1.2.840.113549.1.1.11"
	oidECDSAWithSHA256      = "1.2.840.10045.4.3.2"
)

// hashes has the signature algorithms too, since some signers name those as their digest.
var hashes = map[string]crypto.Hash{
	"1.3.14.3.2.26": crypto.SHA1, "1.2.840.113549.1.1.5": crypto.SHA1,
	oidSHA256: crypto.SHA256, oidRSAWithSHA256: crypto.SHA256,
	"2.16.840.1.101.3.4.2.2": crypto.SHA384, "1.2.840.113549.1.1.12": crypto.SHA384,
	"2.16.840.1.101.3.4.2.3": crypto.SHA512, "1.2.840.113549.1.1.13": crypto.SHA512,
	"2.16.840.1.101.3.4.2.4":  crypto.SHA224,
	"2.16.840.1.101.3.4.2.8":  crypto.SHA3_256,
	"2.16.840.1.101.3.4.2.9":  crypto.SHA3_384,
	"2.16.840.1.101.3.4.2.10": crypto.SHA3_512,
}

func hashOf(algorithm node) (crypto.Hash, error) {
	id := algorithm.at(0).oid()
	if hash, ok := hashes[id]; ok {
		return hash, nil
	} else if id == "" {
		return 0, ErrMalformed
	}
	return 0, fmt.Errorf("%w: its digest %s is not supported", ErrUncheckable, id)
}

// Sum returns the digest of some bytes.
func Sum(hash crypto.Hash, data []byte) []byte {
	digest := hash.New()
	digest.Write(data)
	return digest.Sum(nil)
}

func encodeOID(dotted string) []byte {
	id, _ := x509.ParseOID(dotted) // Only the constants above come here.
	body, _ := id.MarshalBinary()
	return wrap(0x06, body)
}

// checkSignature checks a signature over a message, or over its digest if message is nil.
func checkSignature(key crypto.PublicKey, algorithm string, hash crypto.Hash, message, digest, signature []byte) error {
	var valid bool
	switch key := key.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() < 1024 || key.N.BitLen() > 16384 {
			return fmt.Errorf("%w: RSA with %d bits is not supported", ErrUncheckable, key.N.BitLen())
		}
		if algorithm == oidRSAPSS {
			valid = rsa.VerifyPSS(key, hash, digest, signature, nil) == nil
		} else {
			valid = rsa.VerifyPKCS1v15(key, hash, digest, signature) == nil
		}
	case *ecdsa.PublicKey:
		valid = ecdsa.VerifyASN1(key, digest, signature)
	case ed25519.PublicKey:
		valid = ed25519.Verify(key, message, signature)
	default:
		return fmt.Errorf("%w: its algorithm %s is not supported", ErrUncheckable, algorithm)
	}
	if !valid {
		return ErrSignature
	}
	return nil
}
