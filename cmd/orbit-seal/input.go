package main

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
)

// openPDF opens a plain file, and returns it with its size.
func openPDF(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a plain file; give the path of a PDF", cli.Printable(path))
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

func digestOfFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, file.Close())
}

// readFlagFile reads the file that a flag names, if it names one.
func readFlagFile(flag, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return data, nil
}

// readPasswordFile drops what editors add: a byte order mark, and line ends after the password.
func readPasswordFile(flag, path string) (string, error) {
	data, err := readFlagFile(flag, path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return strings.TrimRight(string(data), "\r\n"), err
}

// readCertificates reads the certificates in the file that a flag names, if it names one.
func readCertificates(flag, path string) ([]*x509.Certificate, error) {
	data, err := readFlagFile(flag, path)
	if err != nil || path == "" {
		return nil, err
	}
	certificates, err := pades.ParseCertificates(data)
	if err != nil {
		return nil, fmt.Errorf("--%s %s: %w", flag, cli.Printable(path), err)
	}
	return certificates, nil
}

// readTrustedRoots reads the files of --trust. With none it returns nil.
func readTrustedRoots(paths []string) (roots *x509.CertPool, err error) {
	if len(paths) > 0 {
		roots = x509.NewCertPool()
	}
	for _, path := range paths {
		certificates, err := readCertificates("trust", path)
		if err != nil {
			return nil, err
		}
		for _, certificate := range certificates {
			roots.AddCert(certificate)
		}
	}
	return roots, nil
}
