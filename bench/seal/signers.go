package main

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/digitorus/pdfsign"

	"github.com/orbit-tasks/orbit/pades"
)

// signers go from file to file, with the same RSA-2048 key and the same PNG. The peer takes the PNG's
// bytes on each call, so Orbit decodes it on each call too, though a service would do that once.
var signers = map[string]func(in, out string, page int, identity pades.Identity, picture []byte) error{
	"orbit": signWithOrbit, peerName: signWithPeer,
}

func signWithOrbit(in, out string, page int, identity pades.Identity, picture []byte) (err error) {
	if identity.Image, err = pades.ParseImage(picture); err != nil {
		return err
	}
	input, size, err := open(in)
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	placement := pades.Placement{Page: page, X: new(55.0), Y: new(220.0), Width: 40}
	seal, err := pades.Sign(context.Background(), input, size, &identity, pades.Options{Placements: []pades.Placement{placement}})
	if err != nil {
		return err
	}
	output, err := os.Create(out)
	if err != nil {
		return err
	}
	if _, err = io.Copy(output, input); err == nil {
		_, err = output.Write(seal.Increment)
	}
	return errors.Join(err, output.Close())
}

func signWithPeer(in, out string, page int, identity pades.Identity, picture []byte) error {
	input, size, err := open(in)
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	document, err := pdfsign.Open(input, size)
	if err != nil {
		return err
	}
	appearance := pdfsign.NewAppearance(113, 113)
	appearance.Image(document.AddImage("seal", picture)).Rect(0, 0, 113, 113).ScaleFit()
	document.Sign(identity.Signer, identity.Chain[0]).Digest(crypto.SHA256).Page(page).Appearance(appearance, 99, 162)
	output, err := os.Create(out)
	if err != nil {
		return err
	}
	_, err = document.Write(output)
	return errors.Join(err, output.Close())
}

func open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

func writeIdentity(dir string) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "Benchmark"}, NotAfter: time.Now().AddDate(0, 0, 1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "key"), x509.MarshalPKCS1PrivateKey(key), 0o600),
		os.WriteFile(filepath.Join(dir, "certificate"), der, 0o600),
		os.WriteFile(filepath.Join(dir, "seal.png"), pades.DemoImage().Bytes(), 0o600),
	)
}

func readIdentity(dir string) (identity *pades.Identity, picture []byte, err error) {
	key, keyErr := os.ReadFile(filepath.Join(dir, "key"))
	certificate, certificateErr := os.ReadFile(filepath.Join(dir, "certificate"))
	picture, err = os.ReadFile(filepath.Join(dir, "seal.png"))
	if err = errors.Join(keyErr, certificateErr, err); err == nil {
		identity, err = pades.ParseIdentity(key, certificate, "")
	}
	return identity, picture, err
}
