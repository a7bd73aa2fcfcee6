package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
)

// signerFlags says who signs.
type signerFlags struct {
	key, cert, keyPasswordFile, image string
	token                             pades.TokenKey
}

func (s *signerFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&s.key, "key", "", `the private key, in PEM, DER or PKCS#12 (default: a new "demo" key)`)
	flags.StringVar(&s.cert, "cert", "", "the certificate and its issuers, unless --key holds them")
	flags.StringVar(&s.keyPasswordFile, "key-password-file", "", "a file with the key's password or the token's PIN (default for a key: --password-file)")
	flags.StringVar(&s.token.Module, "pkcs11-module", "", "the PKCS#11 library of a token that holds the key")
	flags.StringVar(&s.token.Token, "pkcs11-token", "", "the token's label")
	flags.StringVar(&s.token.Label, "pkcs11-key", "", "the key's label in the token")
	flags.StringVar(&s.image, "image", "", "the seal's picture, a PNG or JPEG")
	cli.Settings(flags, "ORBIT_", "key", "cert", "key-password-file", "pkcs11-module", "pkcs11-token", "pkcs11-key", "image")
}

func (s *signerFlags) inToken() bool { return s.token != pades.TokenKey{} }

func (s *signerFlags) isDemo() bool { return s.key == "" && !s.inToken() }

func (s *signerFlags) identity(documentPassword string) (*pades.Identity, error) {
	switch {
	case s.isDemo() && s.image != "":
		return nil, errors.New(`--image needs --key: "demo" signs only with its DEMO seal, so that it cannot pass for a real one`)
	case s.isDemo() && (s.cert != "" || s.keyPasswordFile != ""):
		return nil, errors.New("--cert and --key-password-file need --key")
	case s.isDemo():
		return pades.NewDemoIdentity()
	case s.key != "" && s.inToken():
		return nil, errors.New("give either --key or a PKCS#11 token")
	}
	var image *pades.Image
	data, err := readFlagFile("image", s.image)
	if err == nil && s.image != "" {
		image, err = pades.ParseImage(data)
	}
	if err != nil {
		return nil, err
	}
	identity, err := s.open(documentPassword)
	if err == nil {
		identity.Image = image
	}
	return identity, err
}

func (s *signerFlags) open(documentPassword string) (*pades.Identity, error) {
	key, keyErr := readFlagFile("key", s.key)
	certificates, certErr := readFlagFile("cert", s.cert)
	password, passwordErr := readPasswordFile("key-password-file", s.keyPasswordFile)
	if err := errors.Join(keyErr, certErr, passwordErr); err != nil {
		return nil, err
	}
	if s.inToken() {
		s.token.PIN = password
		return pades.OpenToken(s.token, certificates)
	}
	identity, err := pades.ParseIdentity(key, certificates, password)
	if err != nil && s.keyPasswordFile == "" && documentPassword != "" {
		identity, err = pades.ParseIdentity(key, certificates, documentPassword)
	}
	return identity, err
}
