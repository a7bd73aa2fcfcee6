//go:build cgo

package pades

import (
	"crypto"
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/ThalesGroup/crypto11"
	"github.com/miekg/pkcs11"
)

// logins holds one login for each token in use. PKCS#11 logs in a whole process, so a second login
// would succeed with any PIN, and the first to close would end the others.
var logins = struct {
	sync.Mutex
	byToken map[tokenName]*login
}{byToken: map[tokenName]*login{}}

type tokenName struct{ module, token string }

type login struct {
	*crypto11.Context
	name  tokenName
	pin   string
	users int
}

func logIn(key TokenKey) (*login, error) {
	logins.Lock()
	defer logins.Unlock()
	name, wrongPIN := tokenName{key.Module, key.Token}, refuse(UnsuitableIdentity, "the PIN of the token %q is wrong or locked", key.Token)
	l := logins.byToken[name]
	if l == nil {
		if _, err := os.Stat(key.Module); err != nil {
			return nil, fmt.Errorf("the PKCS#11 module: %w", err)
		}
		context, err := crypto11.Configure(&crypto11.Config{Path: key.Module, TokenLabel: key.Token, Pin: key.PIN})
		// Retrying a wrong PIN would lock the token.
		if code, _ := errors.AsType[pkcs11.Error](err); code >= pkcs11.CKR_PIN_INCORRECT && code <= pkcs11.CKR_PIN_LOCKED {
			return nil, wrongPIN
		} else if err != nil {
			return nil, fmt.Errorf("opening the token %q: %w", key.Token, err)
		}
		l = &login{Context: context, name: name, pin: key.PIN}
		logins.byToken[name] = l
	}
	if subtle.ConstantTimeCompare([]byte(l.pin), []byte(key.PIN)) != 1 {
		return nil, wrongPIN
	}
	l.users++
	return l, nil
}

func (l *login) leave() error {
	logins.Lock()
	defer logins.Unlock()
	if l.users--; l.users > 0 {
		return nil
	}
	delete(logins.byToken, l.name)
	return l.Close()
}

// tokenSigner is a key in a token.
type tokenSigner struct {
	crypto.Signer
	close func() error
}

var _ io.Closer = tokenSigner{}

func (s tokenSigner) Close() error { return s.close() }

func openToken(key TokenKey, certificates []byte) (*Identity, error) {
	l, err := logIn(key)
	if err != nil {
		return nil, err
	}
	identity, err := l.identity(key.Label, certificates)
	if err != nil {
		_ = l.leave() // The first error says more.
	}
	return identity, err
}

func (l *login) identity(label string, certificates []byte) (*Identity, error) {
	signers, err := l.FindKeyPairs(nil, []byte(label))
	if err != nil {
		return nil, fmt.Errorf("looking for the key %q: %w", label, err)
	} else if len(signers) != 1 {
		return nil, refuse(UnsuitableIdentity, "the token %q has %d key pairs labelled %q; give the label of one", l.name.token, len(signers), label)
	}
	var chain []*x509.Certificate
	if len(certificates) > 0 {
		chain, err = ParseCertificates(certificates)
	} else if stored, failure := l.FindCertificate(nil, []byte(label), nil); stored != nil {
		chain = append(chain, stored)
	} else {
		err = failure
	}
	if err != nil {
		return nil, err
	}
	return NewIdentity(tokenSigner{signers[0], sync.OnceValue(l.leave)}, chain)
}
